#pragma once

#include <cstdint>

namespace sparsedist {

/// Sizes at which kernels change their ways. Tests lower them, to reach those ways on little data.
struct KernelLimits {
  /// Before version 4.6, Kokkos computes a GPU loop's stride in 32 bits, and at 2^32 never ends.
  std::int64_t longest_range = 1 << 30;
  /// Several waves on the largest GPU. Starting more blocks would cost more than looping does.
  std::int64_t most_teams = 1 << 14;
  /// A node of a hot row's tree sums 2^this terms.
  int tree_bits = 5;
  /// With fewer rows or columns, looking for a layer's dead units costs more than it can save.
  int least_skipping_size = 96;
};

inline KernelLimits kernel_limits;

}  // namespace sparsedist
