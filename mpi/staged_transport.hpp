#pragma once

#include <memory>

#include "mpi/transport.hpp"

namespace sparsedist {

/// Collective. Copies device memory through the host, so it needs no CUDA-aware MPI.
std::unique_ptr<Transport> make_staged_transport(World& world);

}  // namespace sparsedist
