#pragma once

// The index of a collision-free table. Only one thread at a time changes a partition, and it takes
// the keys in a fixed order, so every array has the same bits on any layout.

#include "lib/kernels/partition_run.hpp"

namespace sparsedist {

/// A free row's, for those who read a model's file. It may be a real key too.
inline constexpr std::uint64_t no_key = UINT64_MAX;

/// How a row has been used: in how many steps, up to 255, and the low bits of the last one's
/// number.
struct RowUse {
  static constexpr std::uint32_t step_mask = (1 << 24) - 1, most = 255;

  std::uint32_t word;  ///< 0 for a free row

  SPARSEDIST_INLINE static RowUse of(std::uint32_t count, std::uint32_t step) {
    return {lesser(count, +most) << 24 | (step & step_mask)};
  }
  SPARSEDIST_INLINE std::uint32_t count() const { return word >> 24; }
  SPARSEDIST_INLINE std::uint32_t age(std::uint32_t step) const {
    return (step - word) & step_mask;
  }
};

struct PartitionHead {
  std::int64_t filled;     ///< its rows are taken from the first on, and never free again
  std::int64_t hand;       ///< the row where the search for one to evict begins
  std::int64_t contested;  ///< keys that found no free row, since the counts were last halved
  std::int64_t steps;      ///< that have trained it, over all runs; the same in every partition
};

struct HashView : PartitionRun {
  // For each row:
  std::uint64_t* keys;
  RowUse* uses;
  // Two for each row:
  std::uint32_t* probes;   ///< a table with linear probing: 0, or 1 + a row of the partition
  std::uint32_t* waiting;  ///< for keys without a row: 24 bits of a hash, and 8 of a count

  PartitionHead* heads;
  std::int64_t first_bucket;  ///< its first partition's number among all of this rank's
  CollisionFreeSpec rule;
};

/// One partition of a view. Its rows count from 0.
class HashPartition {
 public:
  static constexpr std::uint32_t nowhere = UINT32_MAX;

  SPARSEDIST_INLINE HashPartition(const HashView& view, std::int64_t partition)
      : first_row(view.first_row(partition)),
        rows(view.first_row(partition + 1) - first_row),
        keys(view.keys + first_row),
        uses(view.uses + first_row),
        probes_(view.probes + 2 * first_row),
        waiting_(view.waiting + 2 * first_row) {}

  /// Where the search for a key begins, among the probes of so many rows.
  SPARSEDIST_INLINE static std::int64_t home_of(std::uint64_t key, std::int64_t of_rows) {
    return static_cast<std::int64_t>((hash(key) >> 32) * of_rows >> 31);
  }

  SPARSEDIST_INLINE std::uint32_t find(std::uint64_t key) const {
    for (std::int64_t at = home_of(key, rows); probes_[at] != 0; at = next(at)) {
      if (keys[probes_[at] - 1] == key) return probes_[at] - 1;
    }
    return nowhere;
  }

  /// The row must be free, or unlinked.
  SPARSEDIST_INLINE void seat(std::uint64_t key, std::uint32_t row, RowUse use) const {
    keys[row] = key;
    uses[row] = use;
    std::int64_t at = home_of(key, rows);
    while (probes_[at] != 0) at = next(at);
    probes_[at] = row + 1;
  }

  /// Later probes move up into the gap, so that no marks of deletion pile up.
  SPARSEDIST_INLINE void unlink(std::uint32_t row) const {
    std::int64_t gap = home_of(keys[row], rows);
    while (probes_[gap] != row + 1) gap = next(gap);
    for (std::int64_t at = next(gap); probes_[at] != 0; at = next(at)) {
      if (distance(home_of(keys[probes_[at] - 1], rows), at) < distance(gap, at)) continue;
      probes_[gap] = probes_[at];
      gap = at;
    }
    probes_[gap] = 0;
  }

  /// Adds to the count of a key without a row, and returns it. A new key takes the place of the
  /// rarest near by, so a count may be too low, but hardly ever too high.
  SPARSEDIST_INLINE std::uint32_t count_waiting(std::uint64_t key, std::uint32_t more) const {
    std::uint32_t& entry = entry_for(key);
    const std::uint32_t before = entry >> 8 == mark_of(key) ? entry & RowUse::most : 0;
    const std::uint32_t count = lesser(before + lesser(more, +RowUse::most), +RowUse::most);
    entry = mark_of(key) << 8 | count;
    return count;
  }
  SPARSEDIST_INLINE void stop_waiting(std::uint64_t key) const {
    if (std::uint32_t& entry = entry_for(key); entry >> 8 == mark_of(key)) entry = 0;
  }

  SPARSEDIST_INLINE void halve_counts() const {
    for (std::int64_t row = 0; row < rows; ++row)
      uses[row] = RowUse::of((uses[row].count() + 1) / 2, uses[row].word);
    for (std::int64_t at = 0; at < 2 * rows; ++at)
      waiting_[at] -= ((waiting_[at] & RowUse::most) + 1) / 2;
  }

  const std::int64_t first_row;  ///< in the shard
  const std::int64_t rows;
  std::uint64_t* const keys;
  RowUse* const uses;

 private:
  SPARSEDIST_INLINE static std::uint64_t hash(std::uint64_t key) { return Random::mix(~key); }
  SPARSEDIST_INLINE static std::uint32_t mark_of(std::uint64_t key) { return hash(key) & 0xffffff; }

  SPARSEDIST_INLINE std::int64_t next(std::int64_t at) const {
    return at + 1 < 2 * rows ? at + 1 : 0;
  }
  SPARSEDIST_INLINE std::int64_t distance(std::int64_t from, std::int64_t to) const {
    return to >= from ? to - from : to + 2 * rows - from;
  }

  /// The key's own, or else the one that it would replace.
  SPARSEDIST_INLINE std::uint32_t& entry_for(std::uint64_t key) const {
    constexpr int ways = 8;
    std::int64_t at = home_of(key, rows), rarest = at;
    for (int way = 0; way < ways; ++way, at = next(at)) {
      if (waiting_[at] >> 8 == mark_of(key)) return waiting_[at];
      if ((waiting_[at] & RowUse::most) < (waiting_[rarest] & RowUse::most)) rarest = at;
    }
    return waiting_[rarest];
  }

  std::uint32_t* probes_;
  std::uint32_t* waiting_;
};

}  // namespace sparsedist
