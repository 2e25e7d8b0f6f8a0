#pragma once

// What the portable top-K and the CPU's have in common.

#include "lib/kernels/top_k.hpp"

namespace sparsedist {

/// A query's best items so far: its row of the results, as a heap with the worst on top. It starts
/// full of empty places, which any score but NaN outranks.
class Shortlist {
 public:
  SPARSEDIST_INLINE Shortlist(const TopK& search, std::int64_t query)
      : search_(search), query_(query), heap_(search.best + query * search.k) {}

  SPARSEDIST_INLINE Ranked worst() const { return heap_[0]; }

  SPARSEDIST_INLINE bool has_seen(std::uint32_t item) const {
    const std::uint32_t* seen = search_.seen + search_.seen_offsets[query_];
    std::int64_t count = search_.seen_offsets[query_ + 1] - search_.seen_offsets[query_];
    for (; count > 1; count -= count / 2) seen += seen[count / 2] <= item ? count / 2 : 0;
    return count == 1 && *seen == item;
  }

  SPARSEDIST_INLINE void replace_worst(Ranked better) const {
    const std::int64_t size = search_.k;
    std::int64_t hole = 0;
    for (std::int64_t child = 1; child < size; hole = child, child = 2 * child + 1) {
      if (child + 1 < size) child += outranks(heap_[child], heap_[child + 1]);
      if (!outranks(better, heap_[child])) break;
      heap_[hole] = heap_[child];
    }
    heap_[hole] = better;
  }

 private:
  const TopK& search_;
  std::int64_t query_;
  Ranked* heap_;
};

/// A query's tiles come in the order of their items.
struct ScoreTile {
  Matrix scores;  ///< [queries, items]
  std::int64_t first_query;
  std::uint32_t first_item;
};

struct ScoreShape {
  std::int64_t queries, items;
};

namespace cpu {
/// The best one, given queries enough.
ScoreShape score_shape();
void shortlist_tile(const TopK& search, const ScoreTile& tile);
}  // namespace cpu

}  // namespace sparsedist
