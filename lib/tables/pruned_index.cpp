#include "lib/tables/pruned_index.hpp"

#include <algorithm>
#include <bit>

#include "lib/kernels/upload.hpp"
#include "lib/tables/tables.hpp"
#include "mpi/collectives.hpp"

namespace sparsedist {
namespace {

enum class Pass { none, warm_up, evict };

/// What follows a table's `step`-th update. Within the first interval, rows are also reassigned
/// after steps 1, 2, 4, ..., or a long one would pass with every id on a fallback row.
Pass pass_after(const TableSpec& table, std::int64_t step) {
  if (!table.prune || table.is_frozen || step < 1) return Pass::none;
  if (step % table.prune->every == 0) return Pass::evict;
  const bool is_early = step < table.prune->every && std::has_single_bit<std::uint64_t>(step);
  return is_early ? Pass::warm_up : Pass::none;
}

void add_counts(PartitionCounts& sum, const PartitionCounts& more) {
  sum = {sum.moved + more.moved, sum.evicted + more.evicted, sum.occupied + more.occupied,
         sum.private_lookups + more.private_lookups, sum.fallback_lookups + more.fallback_lookups};
}

Fields fields_of(const TableSpec& table, const PartitionCounts& counts) {
  const Partitions partitions = Partitions::of(table);
  const std::int64_t lookups = counts.private_lookups + counts.fallback_lookups;
  return {{"rows_moved", counts.moved},
          {"rows_evicted", counts.evicted},
          {"occupancy", 1.0 * counts.occupied / (partitions.keep_rows - partitions.count)},
          {"lookups", lookups},
          {"hit_rate", 1.0 * counts.private_lookups / std::max<std::int64_t>(lookups, 1)}};
}

}  // namespace

std::int64_t pruning_bytes(const TableSpec& table, const Shard& shard) {
  if (!table.prune) return 0;
  const Partitions partitions = Partitions::of(table);
  const std::int64_t count = partitions.starting_at(shard.first_row + shard.rows) -
                             partitions.starting_at(shard.first_row);
  constexpr std::int64_t per_id = sizeof(*PrunedView::slots) + sizeof(*PrunedView::utility);
  constexpr std::int64_t per_row = sizeof(*PrunedView::row_ids) + sizeof(Claim);
  return count * partitions.ids_each * per_id + shard.rows * per_row;
}

PrunedIndex::PrunedIndex(const Holdings& held, const ShardingPlan& plan, const ShardView* rows,
                         std::uint64_t seed)
    : held_(held), seed_(seed) {
  for (int table = 0; table < std::ssize(tables_); ++table) {
    if (!tables_[table].prune) continue;
    if (plan[table].sharding == Sharding::data_parallel) {
      throw InputError("table '{}' is replicated, so it cannot be pruned", tables_[table].name);
    }
    if (plan[table].block_rows > most_rows_per_rank) {
      throw InputError(
          "a shard of table '{}' would track {} ids, but the limit is {}; shard it by rows over "
          "more ranks",
          tables_[table].name, plan[table].block_rows, most_rows_per_rank);
    }
  }
  std::int64_t partitions = 0;
  for (int number = 0; number < std::ssize(held.shards); ++number) {
    if (!tables_[held.shards[number].table].prune) continue;
    add_shard(number, rows + number, partitions);
    partitions += shards_.back().view.partition_count;
  }
  for (auto& counts : learned_counts_) counts.reset(partitions);
  counts_ = DeviceBuffer<PartitionCounts>(partitions);
  zero_bytes({}, counts_.data(), counts_.bytes());
  std::vector<PrunedView> views;
  for (PrunedShard& shard : shards_) {
    shard.view.counts = counts_.data() + shard.first_count;
    views.push_back(shard.view);
  }
  device_views_ = uploaded(views);
}

void PrunedIndex::add_shard(int number, const ShardView* rows, std::int64_t first_count) {
  const LocalShard& shape = held_.shards[number];
  const Partitions partitions = Partitions::of(tables_[shape.table]);
  const std::int64_t first = partitions.starting_at(shape.first_row);
  const std::int64_t count = partitions.starting_at(shape.first_row + shape.rows) - first;
  const std::int64_t ids = count * partitions.ids_each;
  const bool learns = held_.optimizers[shape.table].has_value();
  PrunedShard& shard = shards_.emplace_back(PrunedShard{shape, number, first_count});
  shard.slots = DeviceBuffer<std::int32_t>(ids);
  // A frozen table keeps its utilities, or thawing it would evict every id at once.
  shard.utility = DeviceBuffer<float>(held_.is_training ? ids : 0);
  shard.row_ids = DeviceBuffer<std::int64_t>(shape.rows);
  shard.claims = DeviceBuffer<Claim>(learns ? shape.rows : 0);
  shard.view = {rows,
                partitions,
                first,
                count,
                shape.first_column,
                shard.slots.data(),
                shard.utility.data(),
                shard.row_ids.data(),
                shard.claims.data()};
  zero_bytes({}, shard.slots.data(), shard.slots.bytes());
  zero_bytes({}, shard.utility.data(), shard.utility.bytes());
  clear_rows({}, shard.view);
}

const void* PrunedIndex::view_of(int shard) const {
  const auto found = std::ranges::find(shards_, shard, &PrunedShard::number);
  return found == shards_.end() ? nullptr : device_views_.data() + (found - shards_.begin());
}

bool PrunedIndex::moves_rows_after(std::int64_t step) const {
  return std::ranges::any_of(
      tables_, [&](const TableSpec& table) { return pass_after(table, step) != Pass::none; });
}

void PrunedIndex::learn(Stream stream, std::int64_t step) {
  for (const PrunedShard& shard : shards_) {
    const TableSpec& table = tables_[shard.table];
    const Pass pass = pass_after(table, step);
    if (pass == Pass::none) continue;
    reassign_rows(stream, shard.view,
                  {.margin = margin,
                   .decay = pass == Pass::evict ? decay : 1,
                   .random = table_random(table, seed_),
                   .bound = table_bound(table),
                   .optimizer = held_.optimizers[shard.table]->type});
    const std::size_t bytes = shard.view.partition_count * sizeof(PartitionCounts);
    copy_bytes(stream, &learned_counts_[step % 2][shard.first_count], shard.view.counts, bytes);
    zero_bytes(stream, shard.view.counts, bytes);
  }
}

void PrunedIndex::log(World& world, EventLog& events, std::int64_t step) const {
  const auto counts = learned_counts_[step % 2].span();
  using Totals = std::vector<PartitionCounts>;
  Totals totals(tables_.size());
  for (const PrunedShard& shard : shards_) {
    // The column shards of one block all count the same.
    if (pass_after(tables_[shard.table], step) == Pass::none || shard.first_column > 0) continue;
    for (const auto& partition : counts.subspan(shard.first_count, shard.view.partition_count)) {
      add_counts(totals[shard.table], partition);
    }
  }
  totals = all_reduce(world, std::move(totals), [](Totals& into, const Totals& other) {
    for (std::size_t table = 0; table < into.size(); ++table) add_counts(into[table], other[table]);
  });
  if (!world.is_root()) return;

  events.set_step(step);
  for (std::size_t table = 0; table < tables_.size(); ++table) {
    const Pass pass = pass_after(tables_[table], step);
    if (pass == Pass::none) continue;
    events.log({pass == Pass::evict ? "eviction" : "warm_up", tables_[table].name,
                fields_of(tables_[table], totals[table])});
  }
}

std::vector<StateArray> PrunedIndex::state() {
  std::vector<StateArray> state;
  for (int table = 0; table < std::ssize(tables_); ++table) {
    if (!tables_[table].prune) continue;
    const Partitions partitions = Partitions::of(tables_[table]);
    const std::string group = "/tables/" + tables_[table].name;
    const std::vector by_place{partitions.count, partitions.ids_each};
    StateArray row_ids{group + "/row_ids", {partitions.keep_rows}, StateType::int64};
    StateArray slots{group + "/slots", by_place, StateType::int32};
    StateArray utility{group + "/utility", by_place, StateType::float32, true};
    for (PrunedShard& shard : shards_) {
      if (shard.table != table) continue;
      const PrunedView& view = shard.view;
      const bool is_copy = shard.first_column > 0;
      row_ids.parts.push_back({shard.first_row, shard.rows, 0, 1, view.row_ids, is_copy});
      slots.parts.push_back({view.first_partition, view.partition_count, 0, partitions.ids_each,
                             view.slots, is_copy});
      utility.parts.push_back({view.first_partition, view.partition_count, 0, partitions.ids_each,
                               view.utility, is_copy});
    }
    state.insert(state.end(), {row_ids, slots});
    if (held_.is_training) state.push_back(utility);
  }
  return state;
}

}  // namespace sparsedist
