#pragma once

#include <functional>

#include "lib/kernels/random.hpp"
#include "lib/tables/row_cache.hpp"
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
         const std::optional<Optimizers>& optimizers, std::uint64_t seed,
         const std::filesystem::path& disk_folder);

  /// Calls `on_progress` between shards, since a large model takes a while.
  void initialize(const std::function<void()>& on_progress);
  /// A bit for each row of the table, set if this rank's part of it differs from its start.
  std::vector<std::uint32_t> changed_rows(int table, const TableStart& start,
                                          const std::function<void()>& on_progress);

  /// Its place among this rank's shards, from its place in the table's plan.
  int number_of(int table, int index) const;
  /// In device memory.
  const ShardView* view_of(int number) const { return device_views_.data() + places_[number]; }
  const std::vector<std::unique_ptr<KeyIndex>>& indexes() const { return indexes_; }
  const RowStore& store() const { return *store_; }
  RowCache& cache() const { return *cache_; }
  /// Whether pool_rows may take every id for an fp32 row of a resident table.
  bool are_plain() const;
  const RowShapes& tail_shapes() const { return tail_shapes_; }
  bool admits() const;
  bool moves_rows_after(std::int64_t step) const;

  /// The tables' distinct optimisers. Each takes one launch, for the shards that have its number.
  const std::vector<OptimizerSpec>& rules() const { return rules_; }
  Shards views(int rule) const;
  int key_bits() const;
  /// Every replica's gradient, to be summed over the ranks. Empty if no table is replicated.
  std::span<float> replica_gradients() { return replica_gradients_.span(); }
  void update_replicas(Stream stream, int rule, const UpdateRule& update);

  /// Empties the cache.
  std::vector<StateArray> state();

 private:
  enum class Access { read, write };
  using Visit = std::function<void(const Matrix& weights, std::int64_t first_row)>;

  void make_views(std::uint64_t seed);
  void add_tail_view(const LocalShard& shard, std::uint64_t seed);
  /// Shows all of a shard's weights on the device, a cached one's a piece at a time.
  void visit_weights(int number, Access access, const Visit& visit);

  Holdings held_;
  std::vector<OptimizerSpec> rules_;
  std::vector<std::unique_ptr<KeyIndex>> indexes_;
  std::unique_ptr<RowStore> store_;
  std::unique_ptr<RowCache> cache_;
  std::vector<ShardView> views_;
  std::vector<int> places_;  ///< of each shard's view, since a tail has one too
  DeviceBuffer<ShardView> device_views_;
  DeviceBuffer<float> replica_gradients_;
  std::int64_t keys_ = 0;
  RowShapes shapes_, tail_shapes_;
};

}  // namespace sparsedist
