#include "lib/planner/advice.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "lib/planner/search.hpp"
#include "lib/spec/byte_sizes.hpp"
#include "lib/tables/shard_sizes.hpp"

namespace sparsedist {
namespace {

constexpr int most_advised_ranks = 4096;
constexpr std::int64_t fewest_advised_rows = 64;

/// Moves `good` towards `bad`, until they are within `tolerance` of it, as a fraction.
template <class Fits>
std::int64_t bisect(std::int64_t good, std::int64_t bad, double tolerance, const Fits& fits) {
  while (std::abs(good - bad) > std::max(1.0, tolerance * good)) {
    const std::int64_t middle = (good + bad) / 2;
    (fits(middle) ? good : bad) = middle;
  }
  return good;
}

std::string more_ranks(const Workload& work, const Cluster& cluster) {
  const auto fits = [&](std::int64_t ranks) {
    Cluster larger = cluster;
    const int node_size = cluster.nodes.size() > 1 ? cluster.largest_node() : 0;
    larger.nodes = Cluster::uniform(static_cast<int>(ranks), node_size).nodes;
    return can_fit(work, larger);
  };
  for (int ranks = cluster.ranks(); ranks < most_advised_ranks; ranks *= 2) {
    if (!fits(2 * ranks)) continue;
    return fmt::format("on {} ranks with as much memory each",
                       bisect(2 * ranks, ranks, 0.01, fits));
  }
  return "";
}

/// Pruning costs memory for every id, so it pays only if it drops enough rows.
bool gains_by_pruning(const TableSpec& table, std::int64_t keep_rows) {
  if (table.is_frozen || table.collision_free) return false;
  if (table.prune) return keep_rows < table.prune->keep_rows;
  if (table.sharding == Sharding::data_parallel || table.rows <= keep_rows) return false;
  TableSpec pruned = table;
  pruned.prune = PruneSpec{keep_rows};
  return 1.0 * (table.rows - keep_rows) * table.dim * sizeof(float) >
         index_bytes(pruned, {.rows = keep_rows});
}

Workload pruned_to(Workload work, std::int64_t keep_rows) {
  for (TableDemand& table : work.tables) {
    if (gains_by_pruning(table.spec, keep_rows)) table.spec.prune = PruneSpec{keep_rows};
  }
  return work;
}

/// One budget for all the tables that pass it, as high as will fit.
std::string pruning(const Workload& work, const Cluster& cluster) {
  const auto fits = [&](std::int64_t rows) { return can_fit(pruned_to(work, rows), cluster); };
  if (!work.is_training() || !fits(fewest_advised_rows)) return "";
  std::int64_t most_rows = 0;
  for (const TableDemand& table : work.tables) most_rows = std::max(most_rows, table.spec.rows);
  const std::int64_t keep_rows = bisect(fewest_advised_rows, most_rows, 0.01, fits);

  constexpr int most_named = 10;
  std::string named;
  int count = 0;
  for (const TableDemand& table : work.tables) {
    if (gains_by_pruning(table.spec, keep_rows) && count++ < most_named) {
      named += fmt::format("{}'{}'", count > 1 ? ", " : "", table.spec.name);
    }
  }
  if (count > most_named)
    named += fmt::format(" and the {} others that are larger", count - most_named);
  return fmt::format("with {} pruned to {} rows (prune.keep_rows)", named, keep_rows);
}

std::string free_choice(Workload work, const Cluster& cluster) {
  bool was_bound = false;
  for (TableDemand& table : work.tables) {
    was_bound |= std::exchange(table.spec.sharding, Sharding::automatic) != Sharding::automatic;
  }
  return was_bound && can_fit(work, cluster) ? "with every table's sharding left to auto" : "";
}

}  // namespace

std::string explain_misfit(const Workload& work, const Cluster& cluster, const Packing& closest) {
  const std::string miss =
      closest.excess_bytes > 0
          ? fmt::format("needs {}, which is {} more than its {}",
                        format_bytes(cluster.memory + closest.excess_bytes),
                        format_bytes(closest.excess_bytes), format_bytes(cluster.memory))
          : fmt::format("would have {:.0f} rows or pruned ids, but the limit is {}",
                        closest.excess_rows + most_rows_per_rank, most_rows_per_rank);
  std::string remedies;
  for (const std::string& remedy :
       {free_choice(work, cluster), more_ranks(work, cluster), pruning(work, cluster)}) {
    if (!remedy.empty()) remedies += (remedies.empty() ? "it would fit " : ", or ") + remedy;
  }
  if (remedies.empty()) {
    remedies = fmt::format(
        "neither {} ranks nor pruning would be enough, and the program, the dense model and its "
        "batches alone take {} a rank",
        std::max(most_advised_ranks, cluster.ranks()),
        format_bytes(CostModel(work, cluster).dense_bytes()));
  }
  return fmt::format("the job does not fit on {} rank{}: the fullest {}; {}", cluster.ranks(),
                     cluster.ranks() == 1 ? "" : "s", miss, remedies);
}

}  // namespace sparsedist
