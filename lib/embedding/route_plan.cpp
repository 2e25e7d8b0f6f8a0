#include "lib/embedding/route_plan.hpp"

#include <algorithm>

#include "lib/upload.hpp"

namespace sparsedist {

RoutePlan::RoutePlan(const Graph& graph, const LookupGroup& lookups, const ShardingPlan& plan,
                     const TableStore& store, int this_rank, int rank_count)
    : group(lookups), rank(this_rank), ranks(rank_count), is_compact(store.is_compact()) {
  struct Candidate {
    Outbound route;
    int table;
    int shard;
    bool is_replica;
    int slot;
  };
  std::vector<Candidate> candidates;
  for (int lookup = 0; lookup < std::ssize(group.lookups); ++lookup) {
    const int table = graph.nodes[group.lookups[lookup]].lookup->table;
    const TablePlan& placed = plan[table];
    const bool is_replica = placed.sharding == Sharding::data_parallel;
    const int first = static_cast<int>(candidates.size());
    for (int shard = 0; shard < std::ssize(placed.shards); ++shard) {
      if (is_replica && placed.shards[shard].rank != rank) continue;
      candidates.push_back({{lookup, placed.shards[shard]},
                            table,
                            shard,
                            is_replica,
                            static_cast<int>(candidates.size())});
      widest = std::max(widest, placed.shards[shard].columns);
    }
    const std::int64_t rows = graph.tables[table].rows;
    const Partitions partitions = Partitions::of(graph.tables[table]);
    const auto blocks =
        static_cast<int>((partitions.places() + placed.block_rows - 1) / placed.block_rows);
    tables.push_back({rows, partitions, placed.block_rows, blocks,
                      (static_cast<int>(candidates.size()) - first) / blocks, first});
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

  for (int source = 0; source < ranks; ++source) {
    first_inbound.push_back(static_cast<int>(inbound.size()));
    for (int route = first_outbound[rank]; route < first_outbound[rank + 1]; ++route) {
      const Candidate& mine = candidates[route];
      if (mine.is_replica && source != rank) continue;
      inbound.push_back({store.view_of(mine.table, mine.shard), mine.route.shard.columns});
    }
  }
  first_inbound.push_back(static_cast<int>(inbound.size()));

  route_of_shard = uploaded(routes);
  device_first_outbound = uploaded(first_outbound);
}

}  // namespace sparsedist
