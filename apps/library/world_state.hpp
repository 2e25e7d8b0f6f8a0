#pragma once

#include <sparsedist/world.hpp>

#include "apps/run/session.hpp"

namespace sparsedist::v1 {

struct World::State {
  sparsedist::World& world;
  std::shared_ptr<KernelRuntime> kernels;
  /// One at most: two would issue their exchanges in an order that could differ between the ranks.
  Pipeline* pipeline = nullptr;
};

}  // namespace sparsedist::v1
