#include "lib/exchange/route_plan.hpp"

#include <algorithm>

#include "lib/kernels/upload.hpp"

namespace sparsedist {
namespace {

/// The rank that answers `source` for a relayed table: itself if it can, and otherwise each in
/// turn.
int relay_for(const TablePlan& table, int source) {
  if (std::ranges::count(table.shards, source, &Shard::rank) > 0) return source;
  return table.shards[source % table.shards.size()].rank;
}

}  // namespace

RoutePlan::RoutePlan(const Graph& graph, const Lookups& group, const ShardingPlan& plan,
                     const Tables& local, TrainedRows* trained, int this_rank, int rank_count)
    : lookups(group),
      held(local),
      rank(this_rank),
      ranks(rank_count),
      partials_to(ranks),
      partials_from(ranks) {
  struct Candidate {
    Outbound route;
    int table;
    int shard;
    bool is_replica;
    int slot;
  };
  std::vector<Candidate> candidates;
  for (int lookup = 0; lookup < std::ssize(group.nodes); ++lookup) {
    const int table = graph.nodes[group.nodes[lookup]].table();
    const TablePlan& placed = plan[table];
    const bool is_replica = placed.sharding == Sharding::data_parallel;
    const bool is_relayed = placed.sharding == Sharding::table_row_wise && placed.shards.size() > 1;
    has_relays |= is_relayed;
    const int first = static_cast<int>(candidates.size());
    for (int shard = 0; shard < std::ssize(placed.shards); ++shard) {
      if (is_replica && placed.shards[shard].rank != rank) continue;
      const bool answers = !is_relayed || placed.shards[shard].rank == relay_for(placed, rank);
      candidates.push_back({{lookup, placed.shards[shard], answers},
                            table,
                            shard,
                            is_replica,
                            static_cast<int>(candidates.size())});
      shapes.add(placed.shards[shard].columns);
    }
    const std::int64_t rows = graph.tables[table].rows;
    const Partitions partitions = Partitions::of(graph.tables[table]);
    const auto blocks =
        static_cast<int>((partitions.places() + placed.block_rows - 1) / placed.block_rows);
    tables.push_back({rows, partitions, placed.block_rows, blocks,
                      (static_cast<int>(candidates.size()) - first) / blocks, first, is_relayed,
                      trained ? trained->mask_of(table) : RowMask{}});
  }
  std::ranges::stable_sort(candidates, {},
                           [](const Candidate& one) { return one.route.shard.rank; });

  std::vector<int> routes(candidates.size());
  first_outbound.resize(ranks + 1);
  for (const Candidate& candidate : candidates) {
    routes[candidate.slot] = static_cast<int>(outbound.size());
    outbound.push_back(candidate.route);
    ++first_outbound[candidate.route.shard.rank + 1];
  }
  for (int peer = 0; peer < ranks; ++peer) first_outbound[peer + 1] += first_outbound[peer];

  const RowSpace& space = graph.spaces[group.space];
  const double bags = space.kind == RowSpace::samples ? 1 : 1.5 * space.rows_per_sample;
  for (int source = 0; source < ranks; ++source) {
    first_inbound.push_back(static_cast<int>(inbound.size()));
    for (int route = first_outbound[rank]; route < first_outbound[rank + 1]; ++route) {
      const Candidate& mine = candidates[route];
      if (mine.is_replica && source != rank) continue;
      const Table& table = tables[mine.route.lookup];
      const double reaching =
          2 * std::max(graph.tables[mine.table].ids_per_sample, 1.0) / table.blocks;
      inbound.push_back({held.number_of(mine.table, mine.shard), mine.route.shard.columns, true,
                         bags * (table.is_relayed ? 1 : std::min(reaching, 1.0))});
      if (table.is_relayed) relay_last_inbound(plan[mine.table], source);
    }
  }
  first_inbound.push_back(static_cast<int>(inbound.size()));

  route_of_shard = uploaded(routes);
  device_first_outbound = uploaded(first_outbound);
}

double RoutePlan::most_numbers_per_sample() const {
  double most = 0;
  for (int source = 0; source < ranks; ++source) {
    double numbers = 0;
    for (int route = first_inbound[source]; route < first_inbound[source + 1]; ++route)
      numbers += inbound[route].bags_per_sample * inbound[route].vector_columns();
    if (source != rank) most = std::max(most, numbers);
  }
  return most;
}

void RoutePlan::relay_last_inbound(const TablePlan& table, int source) {
  const int route = static_cast<int>(inbound.size()) - 1;
  if (const int relay = relay_for(table, source); relay != rank) {
    inbound.back().answers = false;
    partials_to[relay].push_back({source, route, 0});
    return;
  }
  sums.push_back({route, part_count, static_cast<int>(table.shards.size()) - 1});
  for (const Shard& shard : table.shards) {
    if (shard.rank != rank) partials_from[shard.rank].push_back({source, route, part_count++});
  }
}

}  // namespace sparsedist
