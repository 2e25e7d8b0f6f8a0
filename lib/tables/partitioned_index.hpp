#pragma once

#include <array>

#include "lib/kernels/partition_run.hpp"
#include "lib/tables/shard.hpp"

namespace sparsedist {

/// What the indexes of pruned and of collision-free tables share: their shards, and the events that
/// tell what became of the rows.
class PartitionedIndex : public KeyIndex {
 public:
  bool moves_rows_after(std::int64_t step) const final;
  /// Rank 0 logs one event for each table that had a pass.
  void log(World& world, EventLog& events, std::int64_t step) const final;

 protected:
  enum class Pass { none, warm_up, evict };
  struct OwnShard : LocalShard {
    int number;
    std::int64_t first_count;  ///< its first partition's number among this index's
    PartitionRun run;
  };

  /// `views` has each held shard's, in device memory.
  PartitionedIndex(const Holdings& held, const ShardingPlan& plan,
                   std::span<const ShardView* const> views, bool has_keys);

  bool owns(const TableSpec& table) const {
    return has_keys_ ? table.collision_free.has_value() : table.prune.has_value();
  }
  /// Among `shards_`, or -1.
  int place_of(int shard) const;
  std::int64_t partitions() const { return counts_.size(); }
  /// What follows a table's `step`-th update.
  Pass pass_after(const TableSpec& table, std::int64_t step) const;
  /// Keeps a shard's counts for the log, and begins them again.
  void close_counts(Stream stream, const OwnShard& shard, std::int64_t step);

  const Holdings& held_;
  std::vector<OwnShard> shards_;

 private:
  bool has_keys_;
  DeviceBuffer<PartitionCounts> counts_;
  std::array<PinnedBuffer<PartitionCounts>, 2> closed_counts_;  ///< of even and odd steps
};

}  // namespace sparsedist
