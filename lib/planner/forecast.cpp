#include "lib/planner/forecast.hpp"

#include <functional>

#include "lib/kernels/routing.hpp"
#include "lib/planner/cost_model.hpp"

namespace sparsedist {
namespace {

/// The shards of one rank, of its node, and of the cluster. Each sum includes the one before it.
struct Surroundings {
  const ShardCost& own;
  const ShardCost& node;
  const ShardCost& all;
  int node_peers;
  int network_peers;
};

/// A rank both asks the others' shards and answers for its own.
void add_exchanges(RankForecast& rank, const Surroundings& at, const CostModel& model) {
  const auto bytes = [&](auto asked, auto answered) {
    const Traffic& near = at.own.within_node;
    return std::pair(std::invoke(asked, at.node.within_node) - std::invoke(asked, near) +
                         at.node_peers * std::invoke(answered, near) + at.own.relayed_bytes,
                     std::invoke(asked, at.all.between_nodes) -
                         std::invoke(asked, at.node.between_nodes) +
                         at.network_peers * std::invoke(answered, at.own.between_nodes));
  };
  const auto [node_sent, network_sent] = bytes(&Traffic::out, &Traffic::back);
  const auto [node_received, network_received] = bytes(&Traffic::back, &Traffic::out);
  rank.sent_bytes += node_sent + network_sent;
  rank.network_bytes += network_sent;
  rank.exchange_seconds +=
      model.link_seconds(node_sent + node_received, network_sent + network_received) / 2;
}

void add_messages(RankForecast& rank, const Surroundings& at, const Workload& work,
                  const Hardware& hardware) {
  const int relay_peers = at.own.relayed_bytes > 0 ? at.node_peers : 0;
  const int peers = at.node_peers + at.network_peers;
  rank.messages = work.lookup_groups * 2 * peers +
                  (work.lookup_groups + work.groups_with_gradients) * (peers + relay_peers);
  rank.exchange_seconds += rank.messages * hardware.message_seconds;
  const double header_bytes =
      1.0 * work.lookup_groups * splits_header_words(1) * sizeof(std::uint64_t);
  rank.sent_bytes += header_bytes * peers;
  rank.network_bytes += header_bytes * at.network_peers;
}

void add_reductions(RankForecast& rank, double bytes, const CostModel& model) {
  rank.sent_bytes += model.reduction_bytes(bytes);
  rank.network_bytes += model.reduction_network_bytes(bytes);
  rank.reduction_seconds += model.reduction_seconds(bytes);
}

}  // namespace

std::vector<RankForecast> forecast(const Workload& work, const Cluster& cluster,
                                   const ShardingPlan& plan) {
  const CostModel model(work, cluster);
  std::vector<RankForecast> ranks(cluster.ranks());
  std::vector<ShardCost> held(ranks.size());
  for (std::size_t t = 0; t < plan.size(); ++t) {
    const auto shards = static_cast<int>(plan[t].shards.size());
    for (const Shard& shard : plan[t].shards) {
      held[shard.rank] += model.of(work.tables[t], plan[t].sharding, shard, shards);
      ++ranks[shard.rank].shards;
    }
  }
  ShardCost all;
  for (const ShardCost& own : held) all += own;

  const double dense_gradient_bytes =
      work.is_training() ? work.dense_parameters * sizeof(float) : 0;
  for (int node = 0; node < std::ssize(cluster.nodes); ++node) {
    const std::vector<int>& members = cluster.nodes[node];
    ShardCost of_node;
    for (const int member : members) of_node += held[member];
    for (const int member : members) {
      const ShardCost& own = held[member];
      const Surroundings at{own, of_node, all, static_cast<int>(members.size()) - 1,
                            static_cast<int>(ranks.size() - members.size())};
      RankForecast& rank = ranks[member];
      rank.node = node;
      rank.rows = own.rows;
      rank.table_bytes = own.table_bytes;
      rank.memory_bytes = model.dense_bytes() + own.table_bytes + own.owner.buffer_bytes +
                          all.everyone.buffer_bytes;
      rank.dense_seconds = model.dense_seconds();
      rank.hot_seconds = own.hot_seconds;
      rank.table_seconds = own.owner.seconds + own.hot_seconds + all.everyone.seconds;
      rank.load_seconds = model.load_seconds();
      add_exchanges(rank, at, model);
      add_messages(rank, at, work, cluster.hardware);
      add_reductions(rank, dense_gradient_bytes + own.reduced_bytes, model);
    }
  }
  return ranks;
}

}  // namespace sparsedist
