#pragma once

#include <cstdint>

#include "lib/kernels/limits.hpp"
#include "lib/kernels/sort.hpp"

namespace sparsedist {

/// The order in which a row's gradients are added. A popular row has a run of a million in the
/// sorted list, too many for one warp, and atomics would add them in no fixed order.
///
/// So a tree lies over the list. Its leaves, level 0, are the positions. Node n of level L spans
/// fan^L positions from n * fan^L on. If a run from before it spills into that span, it holds the
/// sum of that run's part there, made from its children. A run's sum is then its own positions up
/// to the next node, and ever higher nodes from there: fewer than `fan` terms a level.
struct RunTree {
  const Pair* pairs;
  std::int64_t count;
  int bits;        ///< fan = 2^bits
  int levels = 0;  ///< above the leaves

  RunTree(const Pair* sorted, std::int64_t size)
      : pairs(sorted), count(size), bits(kernel_limits.tree_bits) {
    while (nodes(levels) > 1 << bits) ++levels;
  }

  SPARSEDIST_INLINE std::int64_t nodes(int level) const {
    return (count + (std::int64_t{1} << bits * level) - 1) >> bits * level;
  }

  /// How many nodes lie on the levels from 1 to below this one.
  SPARSEDIST_INLINE std::int64_t nodes_below(int level) const {
    std::int64_t total = 0;
    for (int lower = 1; lower < level; ++lower) total += nodes(lower);
    return total;
  }

  /// Nodes [begin, end) of one level.
  struct Terms {
    std::int64_t begin;
    std::int64_t end;
  };

  /// The children that a node sums; none unless a run spills into it.
  SPARSEDIST_INLINE Terms children(int level, std::int64_t node) const {
    const std::int64_t position = node << bits * level;
    const std::int64_t first = node << bits;
    const std::uint32_t key = pairs[position].key();
    if (position == 0 || pairs[position - 1].key() != key) return {first, first};
    std::int64_t last = first;
    for (std::int64_t end = lesser(first + (1 << bits), nodes(level - 1)); end - last > 1;) {
      const std::int64_t middle = (last + end) / 2;
      (pairs[middle << bits * (level - 1)].key() == key ? last : end) = middle;
    }
    return {first, last + 1};
  }

  /// Calls add(level, terms) for what makes up the run at positions [begin, end), in order.
  template <class Add>
  SPARSEDIST_INLINE void cover(std::int64_t begin, std::int64_t end, const Add& add) const {
    const std::int64_t fan = 1 << bits;
    // No node holds the run's first position, even one that starts there.
    std::int64_t parent = (begin >> bits) + 1;
    for (int level = 0; begin < end; ++level) {
      add(level, Terms{begin, level == levels ? end : lesser(end, parent << bits)});
      if (level == levels) return;
      begin = parent;
      end = (end + fan - 1) >> bits;
      parent = (begin + fan - 1) >> bits;
    }
  }
};

}  // namespace sparsedist
