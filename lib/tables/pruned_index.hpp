#pragma once

#include <array>

#include "lib/kernels/pruning.hpp"
#include "lib/tables/shard.hpp"

namespace sparsedist {

/// What a shard needs to be pruned in training: 8 bytes an id, and a little for each row.
std::int64_t pruning_bytes(const TableSpec& table, const Shard& shard);

/// Decides which ids of this rank's pruned shards hold their physical rows.
class PrunedIndex final : public KeyIndex {
 public:
  /// A row that changes hands forgets its training, so a challenger must be clearly more useful.
  static constexpr float margin = 1.25F;
  static constexpr float decay = 0.98F;

  /// `rows` are the views of all held shards, in device memory.
  PrunedIndex(const Holdings& held, const ShardingPlan& plan, const ShardView* rows,
              std::uint64_t seed);

  const void* view_of(int shard) const override;
  void find(Stream stream, const Keys& keys, std::uint32_t* rows) const override {
    find_physical_rows(stream, keys, rows);
  }
  std::vector<StateArray> state() override;
  void count(Stream stream, const Keys& keys) override { count_utility(stream, keys); }
  void learn(Stream stream, std::int64_t step) override;
  bool moves_rows_after(std::int64_t step) const override;
  /// Rank 0 logs one event for each table that had a pass.
  void log(World& world, EventLog& events, std::int64_t step) const override;

 private:
  struct PrunedShard : LocalShard {
    int number;
    std::int64_t first_count;
    PrunedView view;
    DeviceBuffer<std::int32_t> slots;
    DeviceBuffer<float> utility;
    DeviceBuffer<std::int64_t> row_ids;
    DeviceBuffer<Claim> claims;
  };

  void add_shard(int number, const ShardView* rows, std::int64_t first_count);

  const Holdings& held_;
  const std::vector<TableSpec>& tables_ = held_.tables;
  std::uint64_t seed_;
  std::vector<PrunedShard> shards_;
  DeviceBuffer<PrunedView> device_views_;
  DeviceBuffer<PartitionCounts> counts_;                         ///< of all shards
  std::array<PinnedBuffer<PartitionCounts>, 2> learned_counts_;  ///< of even and odd steps
};

}  // namespace sparsedist
