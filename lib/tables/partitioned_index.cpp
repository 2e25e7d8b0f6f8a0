#include "lib/tables/partitioned_index.hpp"

#include <algorithm>
#include <bit>

#include "mpi/collectives.hpp"

namespace sparsedist {
namespace {

void add_counts(PartitionCounts& sum, const PartitionCounts& more) {
  sum = {sum.moved + more.moved, sum.evicted + more.evicted, sum.occupied + more.occupied,
         sum.lookups + more.lookups, sum.misses + more.misses};
}

Fields fields_of(const TableSpec& table, const PartitionCounts& counts) {
  const std::int64_t fallback_rows = table.prune ? Partitions::of(table).count : 0;
  const std::int64_t hits = counts.lookups - counts.misses;
  return {{"rows_moved", counts.moved},
          {"rows_evicted", counts.evicted},
          {"occupancy", 1.0 * counts.occupied / (table.physical_rows() - fallback_rows)},
          {"lookups", counts.lookups},
          {"misses", counts.misses},
          {"hit_rate", 1.0 * hits / std::max<std::int64_t>(counts.lookups, 1)}};
}

}  // namespace

PartitionedIndex::PartitionedIndex(const Holdings& held, const ShardingPlan& plan,
                                   std::span<const ShardView* const> views, bool has_keys)
    : held_(held), has_keys_(has_keys) {
  for (std::size_t t = 0; t < plan.size(); ++t) {
    if (owns(held.tables[t]) && plan[t].sharding == Sharding::data_parallel) {
      throw InputError("table '{}' is replicated, so it cannot be {}", held.tables[t].name,
                       has_keys ? "collision-free" : "pruned");
    }
  }
  std::int64_t all = 0;
  for (int number = 0; number < std::ssize(held.shards); ++number) {
    const LocalShard& shard = held.shards[number];
    if (!owns(held.tables[shard.table])) continue;
    const Partitions cut = Partitions::of(held.tables[shard.table]);
    const std::int64_t first = cut.starting_at(shard.first_row);
    const std::int64_t count = cut.starting_at(shard.first_row + shard.rows) - first;
    shards_.push_back(
        {shard, number, all, {views[number], cut, first, count, shard.first_row, shard.rows}});
    all += count;
  }
  for (auto& counts : closed_counts_) counts.reset(all);
  counts_ = DeviceBuffer<PartitionCounts>(all);
  zero_bytes({}, counts_.data(), counts_.bytes());
  for (OwnShard& shard : shards_) shard.run.counts = counts_.data() + shard.first_count;
}

int PartitionedIndex::place_of(int shard) const {
  const auto found = std::ranges::find(shards_, shard, &OwnShard::number);
  return found == shards_.end() ? -1 : static_cast<int>(found - shards_.begin());
}

/// Within the first interval there are also passes after steps 1, 2, 4, ..., or a long one would go
/// by with every id of a pruned table on a fallback row.
auto PartitionedIndex::pass_after(const TableSpec& table, std::int64_t step) const -> Pass {
  if (!owns(table) || table.is_frozen || step < 1) return Pass::none;
  std::int64_t every = has_keys_ ? table.collision_free->every : table.prune->every;
  if (has_keys_ && every == 1) every = 100;  // there a pass only logs, which stalls the pipeline
  if (step % every == 0) return Pass::evict;
  return step < every && std::has_single_bit<std::uint64_t>(step) ? Pass::warm_up : Pass::none;
}

bool PartitionedIndex::moves_rows_after(std::int64_t step) const {
  return std::ranges::any_of(
      held_.tables, [&](const TableSpec& table) { return pass_after(table, step) != Pass::none; });
}

void PartitionedIndex::close_counts(Stream stream, const OwnShard& shard, std::int64_t step) {
  const std::size_t bytes = shard.run.partition_count * sizeof(PartitionCounts);
  copy_bytes(stream, &closed_counts_[step % 2][shard.first_count], shard.run.counts, bytes);
  zero_bytes(stream, shard.run.counts, bytes);
}

void PartitionedIndex::log(World& world, EventLog& events, std::int64_t step) const {
  const std::vector<TableSpec>& tables = held_.tables;
  const auto counts = closed_counts_[step % 2].span();
  using Totals = std::vector<PartitionCounts>;
  Totals totals(tables.size());
  for (const OwnShard& shard : shards_) {
    // The column shards of one block all count the same.
    if (pass_after(tables[shard.table], step) == Pass::none || shard.first_column > 0) continue;
    for (const auto& partition : counts.subspan(shard.first_count, shard.run.partition_count))
      add_counts(totals[shard.table], partition);
  }
  totals = all_reduce(world, std::move(totals), [](Totals& into, const Totals& other) {
    for (std::size_t table = 0; table < into.size(); ++table) add_counts(into[table], other[table]);
  });
  if (!world.is_root()) return;

  events.set_step(step);
  for (std::size_t table = 0; table < tables.size(); ++table) {
    const Pass pass = pass_after(tables[table], step);
    if (pass == Pass::none) continue;
    events.log({pass == Pass::evict ? "eviction" : "warm_up", tables[table].name,
                fields_of(tables[table], totals[table])});
  }
}

}  // namespace sparsedist
