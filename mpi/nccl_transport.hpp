#pragma once

#include <memory>

#include "mpi/transport.hpp"

namespace sparsedist {

/// Collective. Operations run on their streams, so each is finished as soon as it is started.
std::unique_ptr<Transport> make_nccl_transport(World& world);

}  // namespace sparsedist
