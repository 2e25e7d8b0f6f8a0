#pragma once

#include "lib/kernels/matmul.hpp"
#include "lib/kernels/reductions.hpp"
#include "lib/spec/catalogue.hpp"

namespace sparsedist {

struct Ranked {
  float score;
  std::uint32_t item;
};

/// The order of a ranking. Among equal scores the commoner item wins.
SPARSEDIST_INLINE bool outranks(Ranked a, Ranked b) {
  return a.score > b.score || (a.score == b.score && a.item < b.item);
}

/// For each query, the k items with the largest dot products, less those that it has seen.
struct TopK {
  Matrix queries, items;     ///< in fp32; neither is empty
  std::uint32_t first_item;  ///< the number of the first row of `items`
  /// Query q has seen [seen_offsets[q], seen_offsets[q + 1]): ascending, and of any shard.
  const std::int64_t* seen_offsets;
  const std::uint32_t* seen;
  int k;
  /// [queries, k], in any order. Places left over hold {-infinity, no_item}.
  Ranked* best;
};

/// Exact. Its memory is a tile of scores and a few lists of k for each query.
void find_top_k(Stream stream, const TopK& search, Multiplier& multiplier, Scratch& scratch);

}  // namespace sparsedist
