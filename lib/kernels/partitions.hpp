#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "lib/kernels/random.hpp"
#include "lib/spec/table_spec.hpp"

namespace sparsedist {

/// A pruned or collision-free table is cut into partitions, each with its own budget of rows and
/// its own part of the tail. The cut does not depend on the ranks, and a shard owns whole
/// partitions, so no layout changes which ids hold rows. Stored models depend on these formulas.
struct Partitions {
  std::int64_t count = 1;
  std::int64_t ids_each = 0;  ///< places; a collision-free partition is one place for all its keys
  std::int64_t keep_rows = 0;
  std::int64_t tail_rows = 0;
  int key_bits = -1;  ///< if it is collision-free, count = 2^key_bits

  /// Any other table is one partition, in which every id is in its own place.
  static Partitions of(const TableSpec& table) {
    if (!table.has_partitions()) return {1, table.rows, table.rows};
    const std::int64_t tail = table.tail ? table.tail->rows : 0;
    const std::int64_t most = tail > 0 ? std::min<std::int64_t>(tail, 1024) : 1024;
    if (table.prune) {
      const std::int64_t count = std::clamp<std::int64_t>(table.prune->keep_rows / 64, 1, most);
      return {count, divide_up(table.rows, count), table.prune->keep_rows, tail};
    }
    // So large that random keys fill them all to nine tenths before any overflows.
    const std::int64_t stored = table.collision_free->partitions;
    return of_keys(stored > 0 ? stored : std::clamp<std::int64_t>(table.rows / 1024, 1, most),
                   table.rows, tail);
  }
  static Partitions of_keys(std::int64_t most, std::int64_t rows, std::int64_t tail_rows) {
    const int bits = static_cast<int>(std::bit_width<std::uint64_t>(most)) - 1;
    return {std::int64_t{1} << bits, 1, rows, tail_rows, bits};
  }
  /// That of a compact table's fallback rows.
  static Partitions of(const TableSpec& table, const CompactSpec& compact) {
    if (!table.collision_free) return {compact.partitions, 0, 0, compact.fallback_rows};
    return of_keys(compact.partitions, table.rows, compact.fallback_rows);
  }

  SPARSEDIST_INLINE bool has_keys() const { return key_bits >= 0; }

  /// Ids are dealt round, so that popular neighbours do not compete for one budget.
  SPARSEDIST_INLINE std::int64_t partition_of(std::uint64_t id) const {
    return has_keys() ? partition_of_key(id) : id % count;
  }
  /// Each round of keys starts at random, so that keys with a stride spread too.
  SPARSEDIST_INLINE std::int64_t partition_of_key(std::uint64_t key) const {
    return (key + Random::mix(key >> key_bits)) & (count - 1);
  }
  /// Places number the ids partition by partition, and are what a plan's blocks divide.
  SPARSEDIST_INLINE std::uint64_t place_of(std::uint64_t id) const {
    if (count == 1 && !has_keys()) return id;
    return has_keys() ? partition_of(id) : id % count * ids_each + id / count;
  }
  std::int64_t places() const { return count * ids_each; }

  SPARSEDIST_INLINE std::int64_t first_row(std::int64_t partition) const {
    return has_keys() ? first_row_of_keys(partition) : keep_rows * partition / count;
  }
  /// No collision-free partition shrinks when its table grows.
  SPARSEDIST_INLINE std::int64_t first_row_of_keys(std::int64_t partition) const {
    return (keep_rows >> key_bits) * partition + lesser(partition, keep_rows & (count - 1));
  }
  /// The partition that begins at this physical row, or else the next.
  std::int64_t starting_at(std::int64_t row) const {
    std::int64_t partition = std::min(count, row * count / keep_rows);
    while (partition > 0 && first_row(partition - 1) >= row) --partition;
    while (partition < count && first_row(partition) < row) ++partition;
    return partition;
  }

  SPARSEDIST_INLINE std::int64_t first_tail_row(std::int64_t partition) const {
    return tail_rows / count * partition + lesser(partition, tail_rows % count);
  }
  /// Dealt round too, so that the ids from 0 up share no row before they must.
  SPARSEDIST_INLINE std::int64_t tail_row(std::uint64_t id) const {
    const std::int64_t partition = partition_of(id), first = first_tail_row(partition);
    const std::uint64_t rows = first_tail_row(partition + 1) - first, turn = id / count;
    return first + (turn + Random::mix(turn / rows)) % rows;
  }
};

}  // namespace sparsedist
