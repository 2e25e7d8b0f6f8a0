#pragma once

#include <functional>

#include "lib/kernels/random.hpp"
#include "lib/tables/shard.hpp"
#include "lib/tables/table_start.hpp"

namespace sparsedist {

// A row starts uniform within the bound.
Random table_random(const TableSpec& table, std::uint64_t seed);
float table_bound(const TableSpec& table);
/// None for a frozen table, or in a model that is only evaluated.
std::optional<OptimizerSpec> optimizer_of(const TableSpec& table,
                                          const std::optional<Optimizers>& optimizers);

/// The shards that one rank holds, with their indexes and their store.
class Tables {
 public:
  /// Without optimisers it keeps weights only. In a model, every table is compact or none is.
  Tables(const std::vector<TableSpec>& tables, const ShardingPlan& plan, int rank,
         const std::optional<Optimizers>& optimizers, std::uint64_t seed);

  /// Calls `on_progress` between shards, since a large model takes a while.
  void initialize(std::uint64_t seed, const std::function<void()>& on_progress);
  /// A bit for each row of the table, set if this rank's part of it differs from its start.
  std::vector<std::uint32_t> changed_rows(int table, const TableStart& start) const;

  /// Its place among this rank's shards, from its place in the table's plan.
  int number_of(int table, int index) const;
  /// In device memory.
  const ShardView* view_of(int number) const { return device_views_.data() + number; }
  const std::vector<std::unique_ptr<KeyIndex>>& indexes() const { return indexes_; }
  const RowStore& store() const { return *store_; }
  bool moves_rows_after(std::int64_t step) const;

  /// The tables' distinct optimisers. Each takes one launch, for the shards that have its number.
  const std::vector<OptimizerSpec>& rules() const { return rules_; }
  Shards views(int rule) const;
  int key_bits() const;
  /// Every replica's gradient, to be summed over the ranks. Empty if no table is replicated.
  std::span<float> replica_gradients() { return replica_gradients_.span(); }
  void update_replicas(Stream stream, int rule, const UpdateRule& update);

  std::vector<StateArray> state();

 private:
  void make_views();

  Holdings held_;
  std::vector<OptimizerSpec> rules_;
  std::vector<std::unique_ptr<KeyIndex>> indexes_;
  std::unique_ptr<RowStore> store_;
  std::vector<ShardView> views_;
  DeviceBuffer<ShardView> device_views_;
  DeviceBuffer<float> replica_gradients_;
  std::int64_t keys_ = 0;
  RowShapes shapes_;
};

}  // namespace sparsedist
