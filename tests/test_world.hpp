#pragma once

#include "mpi/world.hpp"

namespace sparsedist {

/// The ranks that this test program runs on. Every rank runs every test, in the same order.
World& test_world();

}  // namespace sparsedist
