#include "lib/planner/cuts.hpp"

#include <algorithm>

#include "lib/planner/layout.hpp"
#include "mpi/error.hpp"

namespace sparsedist {
namespace {

/// A cache line of floats. Narrower shards waste the rest of each line that they read.
constexpr int narrowest_shard = 16;
/// A user who asks for column_wise gets at least so many shards, given the ranks and the columns.
constexpr int fewest_asked_shards = 8;

}  // namespace

std::string obstacle_to(Sharding sharding, const TableSpec& table, const Workload& work) {
  if (sharding == Sharding::column_wise && !work.can_split_columns(table)) {
    return fmt::format("cannot be column_wise, since {} needs whole rows",
                       table.tail ? "a tail" : "rowwise_adagrad");
  }
  if (sharding == Sharding::data_parallel && table.has_partitions()) {
    return fmt::format("cannot be data_parallel, since the table is {}",
                       table.prune ? "pruned" : "collision-free");
  }
  return "";
}

Cutter::Cutter(const Workload& work, const Cluster& cluster)
    : work_(work),
      model_(work, cluster),
      ranks_(cluster.ranks()),
      largest_node_(cluster.largest_node()) {
  for (const auto& node : cluster.nodes) node_peers_ += (node.size() - 1.0) * node.size() / ranks_;
}

std::vector<Cut> Cutter::cuts_of(const TableDemand& table) const {
  const TableSpec& spec = table.spec;
  std::vector<Cut> cuts;
  const auto add = [&](Sharding sharding, int fewest, int most) {
    for (int owners = fewest; owners < most; owners *= 2)
      cuts.push_back(cut(table, sharding, owners));
    if (fewest <= most || most > 1) cuts.push_back(cut(table, sharding, most));
  };
  // A compact model keeps the keys of its training job, which must not stop it from loading.
  const Sharding asked =
      spec.compact && spec.sharding == Sharding::column_wise ? Sharding::automatic : spec.sharding;
  if (const std::string obstacle = obstacle_to(asked, spec, work_); !obstacle.empty()) {
    throw InputError("tables.{}.sharding {}", spec.name, obstacle);
  }
  switch (asked) {
    case Sharding::table_wise:
      return {cut(table, asked, 1)};
    case Sharding::row_wise:
    case Sharding::data_parallel:
      return {cut(table, asked, ranks_)};
    case Sharding::table_row_wise:
      return {cut(table, asked, largest_node_)};
    case Sharding::column_wise: {
      const int most = std::min(ranks_, spec.dim);
      add(asked, std::min(most, std::max(fewest_asked_shards, spec.dim / narrowest_shard)), most);
      return cuts;
    }
    case Sharding::automatic:
      break;
  }
  add(Sharding::table_wise, 1, 1);
  if (ranks_ == 1) return cuts;
  if (!spec.has_partitions()) add(Sharding::data_parallel, ranks_, ranks_);
  add(Sharding::row_wise, 2, ranks_);
  if (work_.can_split_columns(spec)) {
    add(Sharding::column_wise, 2, std::min(ranks_, spec.dim / narrowest_shard));
  }
  if (largest_node_ > 1 && largest_node_ < ranks_) {
    add(Sharding::table_row_wise, largest_node_, largest_node_);
  }
  return cuts;
}

Cut Cutter::cut(const TableDemand& table, Sharding sharding, int owners) const {
  const TableSpec& spec = table.spec;
  Shard largest{.rows = spec.physical_rows(), .columns = spec.dim};
  int shards = owners;
  std::int64_t ids = row_blocks(spec, 1).ids_each;
  if (sharding == Sharding::column_wise) {
    largest.columns = (spec.dim + owners - 1) / owners;
  } else if (sharding != Sharding::data_parallel) {
    const RowBlocks blocks = row_blocks(spec, owners);
    largest.rows = blocks.most_rows;
    shards = blocks.count;
    ids = blocks.ids_each;
  }
  const ShardCost cost = model_.of(table, sharding, largest, shards);

  // Each end of a transfer bears half its time, and an owner is not its own peer.
  const double at_owner =
      model_.link_seconds(node_peers_ * cost.within_node.both(),
                          (ranks_ - 1 - node_peers_) * cost.between_nodes.both()) /
      2;
  const double at_peer = at_owner / std::max(1, ranks_ - 1);
  return {.sharding = sharding,
          .shards = shards,
          // A pruned shard's ids have the rows' limit, though each shard numbers its own.
          .rows = ids > most_rows_per_rank ? ids : cost.rows,
          .seconds = cost.owner.seconds + at_owner - at_peer +
                     model_.link_seconds(cost.relayed_bytes, 0) +
                     model_.reduction_seconds(cost.reduced_bytes),
          .bytes = cost.table_bytes + cost.owner.buffer_bytes,
          .shared_seconds = shards * (cost.everyone.seconds + at_peer),
          .shared_bytes = shards * cost.everyone.buffer_bytes,
          .hot_seconds = cost.hot_seconds};
}

}  // namespace sparsedist
