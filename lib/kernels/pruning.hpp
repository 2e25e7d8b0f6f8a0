#pragma once

// The kernels of tables that are pruned in training.

#include <cstdint>

#include "lib/kernels/partitions.hpp"
#include "lib/kernels/random.hpp"
#include "lib/kernels/tables.hpp"

namespace sparsedist {

// What `row_ids` holds for a row that is no id's own.
inline constexpr std::int64_t free_row = -1;
inline constexpr std::int64_t fallback_row = -2;

/// A partition's last reassignment, and its lookups since the one before.
struct PartitionCounts {
  std::int64_t moved;    ///< rows given to a new id
  std::int64_t evicted;  ///< those of them that another id lost
  std::int64_t occupied;
  std::int64_t private_lookups;
  std::int64_t fallback_lookups;
};

/// An id's claim to one of its partition's private rows.
struct Claim {
  float strength;
  std::uint32_t index;  ///< of the id, within the partition
  std::int32_t slot;
};

struct PrunedView {
  const ShardView* shard;
  Partitions partitions;
  std::int64_t first_partition;
  std::int64_t partition_count;
  int first_column;

  // For each id, by its place in the shard:
  std::int32_t* slots;  ///< its row within its partition; 0 is the fallback
  float* utility;
  // For each row:
  std::int64_t* row_ids;
  Claim* claims;  ///< scratch

  PartitionCounts* counts;

  /// Within the shard.
  SPARSEDIST_INLINE std::int64_t first_row(std::int64_t partition) const {
    return partitions.first_row(first_partition + partition) -
           partitions.first_row(first_partition);
  }
};

// Here a key is an id's place in its shard.
void find_physical_rows(Stream stream, const Keys& keys, std::uint32_t* rows);
/// Adds one to an id's utility for each time that it appears.
void count_utility(Stream stream, const Keys& keys);

/// Marks every row as free or as a fallback.
void clear_rows(Stream stream, const PrunedView& view);

struct Reassignment {
  /// How much more useful than a resident an id must be to take its row.
  float margin;
  float decay;  ///< of every utility, afterwards
  /// What a row starts with: the values that its id would have in the unpruned table.
  Random random;
  float bound;
  OptimizerType optimizer;
};

/// Gives each partition's private rows to its most useful ids. The lower id wins a tie.
void reassign_rows(Stream stream, const PrunedView& view, const Reassignment& rule);

}  // namespace sparsedist
