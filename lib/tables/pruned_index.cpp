#include "lib/tables/pruned_index.hpp"

#include "lib/kernels/upload.hpp"
#include "mpi/error.hpp"

namespace sparsedist {

PrunedIndex::PrunedIndex(const Holdings& held, const ShardingPlan& plan,
                         std::span<const ShardView* const> views, RowCache& cache)
    : PartitionedIndex(held, plan, views, false), cache_(cache) {
  for (std::size_t t = 0; t < plan.size(); ++t) {
    if (!held.tables[t].prune || plan[t].block_rows <= most_rows_per_rank) continue;
    throw InputError(
        "a shard of table '{}' would track {} ids, but the limit is {}; shard it by rows over "
        "more ranks",
        held.tables[t].name, plan[t].block_rows, most_rows_per_rank);
  }
  for (const OwnShard& shard : shards_) add_arrays(shard);
  device_views_ = uploaded(views_);
}

void PrunedIndex::add_arrays(const OwnShard& shard) {
  const std::int64_t ids = shard.run.partition_count * shard.run.partitions.ids_each;
  const std::int64_t contested = held_.optimizers[shard.table] ? shard.rows : 0;
  // A frozen table keeps its utilities, or thawing it would evict every id at once.
  Arrays& own = arrays_.emplace_back(
      Arrays{DeviceBuffer<std::int32_t>(ids), DeviceBuffer<float>(held_.is_training ? ids : 0),
             DeviceBuffer<std::int64_t>(shard.rows), DeviceBuffer<Claim>(contested),
             DeviceBuffer<std::uint32_t>(contested)});
  views_.push_back({shard.run, own.slots.data(), own.utility.data(), own.row_ids.data(),
                    own.claims.data(), own.moved.data()});
  zero_bytes({}, own.slots.data(), own.slots.bytes());
  zero_bytes({}, own.utility.data(), own.utility.bytes());
  clear_rows({}, views_.back());
}

const void* PrunedIndex::view_of(int shard) const {
  return place_of(shard) < 0 ? nullptr : device_views_.data() + place_of(shard);
}

void PrunedIndex::learn(Stream stream, std::int64_t step) {
  for (std::size_t i = 0; i < shards_.size(); ++i) {
    const Pass pass = pass_after(held_.tables[shards_[i].table], step);
    if (pass == Pass::none) continue;
    const PrunedView& view = views_[i];
    reassign_rows(stream, view, {.margin = margin, .decay = pass == Pass::evict ? decay : 1});
    cache_.hold_in_turns(stream, shards_[i].number, view.moved,
                         [stream, &view](std::int64_t first, std::int64_t count) {
                           start_moved_rows(stream, view, first, count);
                         });
    close_counts(stream, shards_[i], step);
  }
}

std::vector<StateArray> PrunedIndex::state() {
  std::vector<StateArray> state;
  for (int table = 0; table < std::ssize(held_.tables); ++table) {
    const TableSpec& spec = held_.tables[table];
    if (!spec.prune) continue;
    const Partitions cut = Partitions::of(spec);
    const std::string group = "/tables/" + spec.name;
    const std::vector by_place{cut.count, cut.ids_each};
    StateArray row_ids{group + "/row_ids", {cut.keep_rows}, StateType::int64};
    StateArray slots{group + "/slots", by_place, StateType::int32};
    StateArray utility{group + "/utility", by_place, StateType::float32, true};
    for (std::size_t i = 0; i < shards_.size(); ++i) {
      if (shards_[i].table != table) continue;
      const PrunedView& view = views_[i];
      const bool is_copy = shards_[i].first_column > 0;
      row_ids.parts.push_back({view.skipped_rows, view.row_count, 0, 1, view.row_ids, is_copy});
      slots.parts.push_back(
          {view.first_partition, view.partition_count, 0, cut.ids_each, view.slots, is_copy});
      utility.parts.push_back(
          {view.first_partition, view.partition_count, 0, cut.ids_each, view.utility, is_copy});
    }
    state.insert(state.end(), {row_ids, slots});
    if (held_.is_training) state.push_back(utility);
  }
  return state;
}

}  // namespace sparsedist
