#pragma once

#include <chrono>

#include "mpi/world.hpp"

namespace sparsedist {

/// The slowest rank's time.
template <class Work>
double seconds_of(World& world, Work&& work) {
  world.barrier();
  const auto start = std::chrono::steady_clock::now();
  work();
  world.barrier();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace sparsedist
