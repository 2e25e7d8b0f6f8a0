#include "lib/sharding/planner.hpp"

#include <algorithm>
#include <numeric>
#include <span>

#include "lib/pruning/partitions.hpp"

namespace sparsedist {
namespace {

/// A table's part of the work and of the memory of all tables, each as a fraction.
struct Burden {
  double work = 0;
  double memory = 0;

  /// Work decides the step's time; memory only has to be spread well enough to fit.
  double score() const { return work + memory / 4; }
};

std::vector<Burden> burdens_of(const Graph& graph) {
  // Beside its rows, a bag is copied about this often on its way to the model and back.
  constexpr double copies_per_bag = 3;
  std::vector<Burden> burdens(graph.tables.size());
  for (const Node& node : graph.nodes) {
    if (!node.lookup) continue;
    const TableSpec& table = graph.tables[node.lookup->table];
    burdens[node.lookup->table].work += (table.ids_per_sample + copies_per_bag) * table.dim;
  }
  Burden total{1e-30, 1e-30};
  for (std::size_t i = 0; i < burdens.size(); ++i) {
    burdens[i].memory = 1.0 * graph.tables[i].rows * graph.tables[i].dim;
    total.work += burdens[i].work;
    total.memory += burdens[i].memory;
  }
  for (Burden& burden : burdens) burden = {burden.work / total.work, burden.memory / total.memory};
  return burdens;
}

Sharding choose_sharding(const TableSpec& table, const Burden& burden, std::int64_t global_batch,
                         int ranks) {
  if (table.sharding != Sharding::automatic) return table.sharding;
  if (ranks == 1) return Sharding::table_wise;
  // Summing a whole replica over the ranks then moves less than exchanging its bags would.
  if (!table.prune && table.rows * 4 <= global_batch / ranks) return Sharding::data_parallel;
  return std::max(burden.work, burden.memory) * ranks > 1 ? Sharding::row_wise
                                                          : Sharding::table_wise;
}

TablePlan replicate(const TableSpec& table, int ranks) {
  TablePlan plan{Sharding::data_parallel, table.rows, {}};
  for (int rank = 0; rank < ranks; ++rank)
    plan.shards.push_back({rank, 0, table.rows, 0, table.dim});
  return plan;
}

/// In as many blocks as there are owners, or fewer if the rows run out.
TablePlan split_rows(const TableSpec& table, Sharding sharding, std::span<const int> owners) {
  const auto per_owner = [&](std::int64_t count) {
    return (count + std::ssize(owners) - 1) / std::ssize(owners);
  };
  // What cannot be split: a pruned table's partition, or else a row.
  const Partitions units =
      table.prune ? Partitions::of(table) : Partitions{table.rows, 1, table.rows};
  const auto first_row = [&](std::int64_t unit) {
    return table.prune ? units.first_row(unit) : unit;
  };
  const std::int64_t block = per_owner(units.count);
  TablePlan plan{sharding, block * units.ids_each, {}};
  for (std::int64_t unit = 0; unit < units.count; unit += block) {
    plan.shards.push_back({owners[plan.shards.size()], first_row(unit),
                           first_row(std::min(unit + block, units.count)) - first_row(unit), 0,
                           table.dim});
  }
  return plan;
}

}  // namespace

ShardingPlan plan_sharding(const Graph& graph, std::int64_t global_batch, int ranks) {
  const std::vector<Burden> burdens = burdens_of(graph);
  std::vector<int> heaviest_first(burdens.size());
  std::iota(heaviest_first.begin(), heaviest_first.end(), 0);
  std::ranges::stable_sort(heaviest_first, std::greater{},
                           [&](int i) { return burdens[i].score(); });

  ShardingPlan plan(burdens.size());
  std::vector<double> loads(ranks);
  std::vector<int> all_ranks(ranks);
  std::iota(all_ranks.begin(), all_ranks.end(), 0);
  for (const int index : heaviest_first) {
    const TableSpec& table = graph.tables[index];
    const Sharding sharding = choose_sharding(table, burdens[index], global_batch, ranks);
    if (sharding == Sharding::data_parallel) {
      plan[index] = replicate(table, ranks);
      continue;
    }
    const auto lightest =
        std::span(all_ranks).subspan(std::ranges::min_element(loads) - loads.begin(), 1);
    plan[index] =
        split_rows(table, sharding, sharding == Sharding::row_wise ? all_ranks : lightest);
    for (const Shard& shard : plan[index].shards)
      loads[shard.rank] += burdens[index].score() * shard.rows / table.physical_rows();
  }
  return plan;
}

}  // namespace sparsedist
