#pragma once

#include "lib/kernels/pruning.hpp"
#include "lib/tables/partitioned_index.hpp"
#include "lib/tables/row_cache.hpp"

namespace sparsedist {

/// Decides which ids of this rank's pruned shards hold their physical rows.
class PrunedIndex final : public PartitionedIndex {
 public:
  /// A row that changes hands forgets its training, so a challenger must be clearly more useful.
  static constexpr float margin = 1.25F;
  static constexpr float decay = 0.98F;

  PrunedIndex(const Holdings& held, const ShardingPlan& plan,
              std::span<const ShardView* const> views, RowCache& cache);

  const void* view_of(int shard) const override;
  void find(Stream stream, const Keys& keys, std::uint32_t* rows) const override {
    find_physical_rows(stream, keys, rows);
  }
  std::vector<StateArray> state() override;
  void count(Stream stream, const Keys& keys) override { count_utility(stream, keys); }
  void learn(Stream stream, std::int64_t step) override;

 private:
  struct Arrays {
    DeviceBuffer<std::int32_t> slots;
    DeviceBuffer<float> utility;
    DeviceBuffer<std::int64_t> row_ids;
    DeviceBuffer<Claim> claims;
    DeviceBuffer<std::uint32_t> moved;
  };

  void add_arrays(const OwnShard& shard);

  RowCache& cache_;
  // For each of shards_:
  std::vector<Arrays> arrays_;
  std::vector<PrunedView> views_;
  DeviceBuffer<PrunedView> device_views_;
};

}  // namespace sparsedist
