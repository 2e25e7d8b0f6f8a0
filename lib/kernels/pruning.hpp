#pragma once

// The kernels of tables that are pruned in training.

#include <cstdint>

#include "lib/kernels/partition_run.hpp"

namespace sparsedist {

// What `row_ids` holds for a row that is no id's own.
inline constexpr std::int64_t free_row = -1;
inline constexpr std::int64_t fallback_row = -2;

/// An id's claim to one of its partition's private rows.
struct Claim {
  float strength;
  std::uint32_t index;  ///< of the id, within the partition
  std::int32_t slot;
};

/// The first row of each partition is its fallback, which serves the ids without a row, unless a
/// tail does.
struct PrunedView : PartitionRun {
  // For each id, by its place in the shard:
  std::int32_t* slots;  ///< its row within its partition, or 0
  float* utility;
  // For each row:
  std::int64_t* row_ids;
  Claim* claims;         ///< scratch
  std::uint32_t* moved;  ///< its own number if it changed hands in the last pass, else `unmoved`
};

inline constexpr std::uint32_t unmoved = UINT32_MAX;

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
};

/// Gives each partition's private rows to its most useful ids. The lower id wins a tie.
void reassign_rows(Stream stream, const PrunedView& view, const Reassignment& rule);
/// Then starts those afresh that changed hands, of `count` rows from `first` on.
void start_moved_rows(Stream stream, const PrunedView& view, std::int64_t first,
                      std::int64_t count);

}  // namespace sparsedist
