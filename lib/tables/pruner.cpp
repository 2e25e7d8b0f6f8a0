#include "lib/tables/pruner.hpp"

#include <algorithm>
#include <bit>

#include "lib/kernels/upload.hpp"
#include "mpi/collectives.hpp"

namespace sparsedist {
namespace {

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

Pruner::Pass Pruner::pass_after(const TableSpec& table, std::int64_t step) {
  if (!table.prune || step < 1) return Pass::none;
  if (step % table.prune->every == 0) return Pass::evict;
  return step < table.prune->every && std::has_single_bit<std::uint64_t>(step) ? Pass::warm_up
                                                                               : Pass::none;
}

Pruner::Pruner(const std::vector<TableSpec>& tables, const ShardingPlan& plan,
               const TableStore& store, int rank, std::optional<OptimizerType> optimizer,
               std::uint64_t seed)
    : tables_(tables), optimizer_(optimizer), seed_(seed) {
  std::int64_t partitions = 0;
  for (int table = 0; table < std::ssize(tables); ++table) {
    if (!tables[table].prune) continue;
    if (plan[table].sharding == Sharding::data_parallel) {
      throw InputError("table '{}' is replicated, so it cannot be pruned", tables[table].name);
    }
    if (plan[table].block_rows > most_rows_per_rank) {
      throw InputError(
          "a shard of table '{}' would track {} ids, but the limit is {}; shard it by rows over "
          "more ranks",
          tables[table].name, plan[table].block_rows, most_rows_per_rank);
    }
    for (int index = 0; index < std::ssize(plan[table].shards); ++index) {
      if (plan[table].shards[index].rank != rank) continue;
      add_shard(table, plan[table].shards[index], store.view_of(table, index), partitions);
      partitions += shards_.back().view.partition_count;
    }
  }
  counts_ = DeviceBuffer<PartitionCounts>(partitions);
  zero_bytes({}, counts_.data(), counts_.bytes());
  std::vector<PrunedView> views;
  for (PrunedShard& shard : shards_) {
    shard.view.counts = counts_.data() + shard.first_count;
    views.push_back(shard.view);
  }
  device_views_ = uploaded(views);
}

void Pruner::add_shard(int table, const Shard& shape, const ShardView* rows,
                       std::int64_t first_count) {
  const Partitions partitions = Partitions::of(tables_[table]);
  const std::int64_t first = partitions.starting_at(shape.first_row);
  const std::int64_t count = partitions.starting_at(shape.first_row + shape.rows) - first;
  const std::int64_t ids = count * partitions.ids_each;
  PrunedShard& shard =
      shards_.emplace_back(PrunedShard{.table = table,
                                       .shape = shape,
                                       .first_count = first_count,
                                       .slots = DeviceBuffer<std::int32_t>(ids),
                                       .utility = DeviceBuffer<float>(optimizer_ ? ids : 0),
                                       .row_ids = DeviceBuffer<std::int64_t>(shape.rows),
                                       .claims = DeviceBuffer<Claim>(optimizer_ ? shape.rows : 0)});
  shard.view = {rows,
                partitions,
                first,
                count,
                shape.first_column,
                shard.slots.data(),
                shard.utility.data(),
                shard.row_ids.data(),
                shard.claims.data(),
                nullptr};
  zero_bytes({}, shard.slots.data(), shard.slots.bytes());
  zero_bytes({}, shard.utility.data(), shard.utility.bytes());
  clear_rows({}, shard.view);
}

const PrunedView* Pruner::view_of(const ShardView* shard) const {
  const auto found = std::ranges::find(shards_, shard,
                                       [](const PrunedShard& pruned) { return pruned.view.shard; });
  return found == shards_.end() ? nullptr : device_views_.data() + (found - shards_.begin());
}

bool Pruner::is_due(std::int64_t step) const {
  return std::ranges::any_of(
      tables_, [&](const TableSpec& table) { return pass_after(table, step) != Pass::none; });
}

void Pruner::reassign(Stream stream, std::int64_t step, PinnedBuffer<PartitionCounts>& counts) {
  counts.reset(counts_.size());
  for (const PrunedShard& shard : shards_) {
    const TableSpec& table = tables_[shard.table];
    const Pass pass = pass_after(table, step);
    if (pass == Pass::none) continue;
    reassign_rows(stream, shard.view,
                  {.margin = margin,
                   .decay = pass == Pass::evict ? decay : 1,
                   .random = table_random(table, seed_),
                   .bound = table_bound(table),
                   .optimizer = *optimizer_});
    const std::size_t bytes = shard.view.partition_count * sizeof(PartitionCounts);
    copy_bytes(stream, &counts[shard.first_count], shard.view.counts, bytes);
    zero_bytes(stream, shard.view.counts, bytes);
  }
}

void Pruner::log(World& world, EventLog& events, std::int64_t step,
                 std::span<const PartitionCounts> counts) const {
  using Totals = std::vector<PartitionCounts>;
  Totals totals(tables_.size());
  for (const PrunedShard& shard : shards_) {
    // The column shards of one block all count the same.
    if (pass_after(tables_[shard.table], step) == Pass::none || shard.shape.first_column > 0)
      continue;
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

std::vector<StateArray> Pruner::state() {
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
      const bool is_copy = shard.shape.first_column > 0;
      row_ids.parts.push_back(
          {shard.shape.first_row, shard.shape.rows, 0, 1, view.row_ids, is_copy});
      slots.parts.push_back({view.first_partition, view.partition_count, 0, partitions.ids_each,
                             view.slots, is_copy});
      utility.parts.push_back({view.first_partition, view.partition_count, 0, partitions.ids_each,
                               view.utility, is_copy});
    }
    state.insert(state.end(), {row_ids, slots});
    if (optimizer_) state.push_back(utility);
  }
  return state;
}

}  // namespace sparsedist
