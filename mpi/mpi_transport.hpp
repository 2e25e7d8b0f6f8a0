#pragma once

#include <memory>

#include "mpi/transport.hpp"

namespace sparsedist {

/// Collective. Moves host memory, and ignores streams.
std::unique_ptr<Transport> make_mpi_transport(World& world, bool shares_memory = false);

}  // namespace sparsedist
