#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "lib/kernels/random.hpp"
#include "lib/kernels/tables.hpp"
#include "lib/optim/optimizer.hpp"
#include "lib/spec/plan.hpp"
#include "lib/spec/state_array.hpp"
#include "lib/tables/compact_store.hpp"

namespace sparsedist {

// A row starts uniform within the bound.
Random table_random(const TableSpec& table, std::uint64_t seed);
float table_bound(const TableSpec& table);

/// The shards that one rank holds.
class TableStore {
 public:
  /// Without an optimiser it keeps weights only.
  TableStore(const std::vector<TableSpec>& tables, const ShardingPlan& plan, int rank,
             std::optional<OptimizerType> optimizer);

  /// Calls `on_progress` between shards, since a large model takes a while.
  void initialize(std::uint64_t seed, const std::function<void()>& on_progress);

  /// A bit for each row of the table, set if this rank's part of it has changed since `initialize`.
  std::vector<std::uint32_t> changed_rows(int table, std::uint64_t seed);

  /// In device memory. `shard` counts within the table's plan, and must be this rank's.
  const ShardView* view_of(int table, int shard) const;
  Shards views() const { return {device_views_.data(), static_cast<int>(views_.size()), shapes_}; }
  int key_bits() const;
  bool is_compact() const { return compact_.has_value(); }

  /// Every replica's gradient, to be summed over the ranks. Empty if no table is replicated.
  std::span<float> replica_gradients() { return replica_gradients_.span(); }
  void update_replicas(Stream stream, const UpdateRule& rule);

  std::vector<StateArray> state();

 private:
  struct LocalShard {
    int table;
    int index;  ///< in the table's plan
    Shard shape;
    TrainableMatrix rows;
  };

  bool is_replica(const LocalShard& shard) const;
  void make_views(bool is_trained);

  const std::vector<TableSpec>& tables_;
  const ShardingPlan& plan_;
  OptimizerType optimizer_;
  std::vector<LocalShard> shards_;  ///< by table, then by index
  std::optional<CompactStore> compact_;
  std::vector<ShardView> views_;
  DeviceBuffer<ShardView> device_views_;
  DeviceBuffer<float> replica_gradients_;
  std::int64_t keys_ = 0;
  RowShapes shapes_;
};

}  // namespace sparsedist
