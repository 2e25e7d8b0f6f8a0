#pragma once

// find_top_k on drawn inputs, against a sort of every score.

#include "tests/lib/support/device_matrix.hpp"

namespace sparsedist::testing {

/// Its products are exact in fp32, so the rankings must be equal, ties included.
struct TopKCase {
  static constexpr std::uint32_t first_item = 40;

  /// A query has seen few items, a third or all of them, and some of other shards.
  TopKCase(int query_count, int item_count, int width);

  /// Of the kernels that are chosen now.
  void expect_exact(int k) const;

  std::mt19937 random{11};
  Numbers queries, items;
  std::vector<std::int64_t> seen_offsets{0};
  std::vector<std::uint32_t> seen;
};

}  // namespace sparsedist::testing
