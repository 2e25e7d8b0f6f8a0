#pragma once

#include "lib/kernels/partitions.hpp"
#include "lib/kernels/tables.hpp"

namespace sparsedist {

/// What a partition has seen since its table's last event.
struct PartitionCounts {
  std::int64_t moved;    ///< rows given to a new id
  std::int64_t evicted;  ///< those of them that another id lost
  std::int64_t occupied;
  std::int64_t lookups;
  std::int64_t misses;  ///< lookups of an id without a row
};

/// The partitions of one shard, which it numbers from 0, as it does its rows.
struct PartitionRun {
  const ShardView* shard;
  Partitions partitions;
  std::int64_t first_partition;
  std::int64_t partition_count;
  std::int64_t skipped_rows;  ///< of the table, before the shard
  std::int64_t row_count;
  PartitionCounts* counts;

  SPARSEDIST_INLINE std::int64_t first_row(std::int64_t partition) const {
    return partitions.first_row(first_partition + partition) - skipped_rows;
  }
  SPARSEDIST_INLINE bool has_tail() const { return partitions.tail_rows > 0; }
  /// Within the shard's tail; 0 if there is none.
  SPARSEDIST_INLINE std::int64_t tail_row(std::uint64_t id) const {
    return has_tail() ? partitions.tail_row(id) - partitions.first_tail_row(first_partition) : 0;
  }
};

}  // namespace sparsedist
