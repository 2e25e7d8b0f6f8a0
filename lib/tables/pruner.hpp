#pragma once

#include <span>
#include <vector>

#include "lib/events/event_log.hpp"
#include "lib/kernels/pruning.hpp"
#include "lib/tables/table_store.hpp"
#include "mpi/world.hpp"

namespace sparsedist {

/// What a shard needs to be pruned in training: 8 bytes an id, and a little for each row.
std::int64_t pruning_bytes(const TableSpec& table, const Shard& shard);

/// Decides which ids of this rank's pruned shards hold their physical rows.
class Pruner {
 public:
  /// A row that changes hands forgets its training, so a challenger must be clearly more useful.
  static constexpr float margin = 1.25F;
  static constexpr float decay = 0.98F;

  enum class Pass { none, warm_up, evict };

  /// What follows a table's `step`-th update. Within the first interval, rows are also reassigned
  /// after steps 1, 2, 4, ..., or a long one would pass with every id on a fallback row.
  static Pass pass_after(const TableSpec& table, std::int64_t step);

  /// Without an optimiser it only remaps.
  Pruner(const std::vector<TableSpec>& tables, const ShardingPlan& plan, const TableStore& store,
         int rank, std::optional<OptimizerType> optimizer, std::uint64_t seed);

  /// In device memory, like its argument. Null if that shard is not pruned.
  const PrunedView* view_of(const ShardView* shard) const;

  /// The same answer on every rank.
  bool is_due(std::int64_t step) const;
  /// No batch may be between its lookup and its update. Leaves in `counts` what log() needs.
  void reassign(Stream stream, std::int64_t step, PinnedBuffer<PartitionCounts>& counts);
  /// Collective. Rank 0 logs one event for each table that had a pass.
  void log(World& world, EventLog& events, std::int64_t step,
           std::span<const PartitionCounts> counts) const;

  std::vector<StateArray> state();

 private:
  struct PrunedShard {
    int table;
    Shard shape;
    std::int64_t first_count;
    PrunedView view;
    DeviceBuffer<std::int32_t> slots;
    DeviceBuffer<float> utility;
    DeviceBuffer<std::int64_t> row_ids;
    DeviceBuffer<Claim> claims;
  };

  void add_shard(int table, const Shard& shape, const ShardView* rows, std::int64_t first_count);

  const std::vector<TableSpec>& tables_;
  std::optional<OptimizerType> optimizer_;
  std::uint64_t seed_;
  std::vector<PrunedShard> shards_;
  DeviceBuffer<PrunedView> device_views_;
  DeviceBuffer<PartitionCounts> counts_;  ///< of all shards
};

}  // namespace sparsedist
