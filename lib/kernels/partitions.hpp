#pragma once

#include <algorithm>
#include <cstdint>

#include "lib/kernels/element.hpp"
#include "lib/spec/table_spec.hpp"

namespace sparsedist {

/// A pruned table is cut into partitions, each with its own budget of rows, of which the first is
/// its fallback. The cut does not depend on the ranks, and a shard owns whole partitions, so no
/// layout changes which ids hold rows. Stored models depend on these formulas.
struct Partitions {
  std::int64_t count = 1;
  std::int64_t ids_each = 0;
  std::int64_t keep_rows = 0;

  /// An unpruned table is one partition, in which every id is in its own place.
  static Partitions of(const TableSpec& table) {
    if (!table.prune) return {1, table.rows, table.rows};
    const std::int64_t count = std::clamp<std::int64_t>(table.prune->keep_rows / 64, 1, 1024);
    return {count, (table.rows + count - 1) / count, table.prune->keep_rows};
  }

  /// Ids are dealt round, so that popular neighbours do not compete for one budget. Their places
  /// number them partition by partition, and are what a plan's blocks divide.
  SPARSEDIST_INLINE std::uint64_t place_of(std::uint64_t id) const {
    return count == 1 ? id : id % count * ids_each + id / count;
  }
  std::int64_t places() const { return count * ids_each; }

  SPARSEDIST_INLINE std::int64_t first_row(std::int64_t partition) const {
    return keep_rows * partition / count;
  }
  /// The partition that begins at this physical row.
  std::int64_t starting_at(std::int64_t row) const {
    return (row * count + keep_rows - 1) / keep_rows;
  }
};

}  // namespace sparsedist
