#include "lib/graph/stages.hpp"

#include <algorithm>
#include <map>
#include <tuple>

namespace sparsedist {

const std::vector<int>& nodes_of(const Stage& stage) {
  return std::visit([](const auto& any) -> const std::vector<int>& { return any.nodes; }, stage);
}

std::vector<const Lookups*> Stages::groups() const {
  std::vector<const Lookups*> all;
  for (const Stage& stage : forward) {
    if (const auto* group = std::get_if<Lookups>(&stage)) all.push_back(group);
  }
  std::ranges::sort(all, {}, &Lookups::number);
  return all;
}

Stages cut_at_exchanges(const Graph& graph) {
  Stages stages;
  // A node's round is the number of exchanges, one after another, that it waits for.
  std::vector<int> rounds(graph.nodes.size());
  std::multimap<std::pair<int, bool>, Stage> ordered;  // in a round, the lookups come first
  std::map<std::tuple<int, int, bool, bool, bool, bool>, Lookups*> groups;
  const auto group_for = [&](int round, Lookups kind) -> Lookups& {
    kind.number = static_cast<int>(groups.size());
    Lookups*& group = groups[{round, kind.space, kind.is_hoisted, kind.weighted, kind.is_trained,
                              kind.has_wide_keys}];
    if (!group) group = &std::get<Lookups>(ordered.emplace(std::pair(round, false), kind)->second);
    return *group;
  };
  group_for(1, {});

  for (int index = 0; index < std::ssize(graph.nodes); ++index) {
    const Node& node = graph.nodes[index];
    int& round = rounds[index];
    for (const int input : node.inputs) round = std::max(round, rounds[input]);
    if (node.is_early()) {
      stages.early_nodes.push_back(index);
    } else if (node.is_lookup()) {
      const TableSpec& table = graph.tables[node.table()];
      const Lookups kind{.space = node.space,
                         .is_hoisted = graph.is_hoisted(node),
                         .weighted = node.inputs.size() > 1,
                         .is_trained = !table.is_frozen,
                         .has_wide_keys = table.collision_free.has_value()};
      group_for(++round, kind).nodes.push_back(index);
    } else if (node.kind != ValueKind::loss) {
      ordered.emplace(std::pair(round, true), Compute{{index}});
    }
  }
  for (auto& [place, stage] : ordered) stages.forward.push_back(std::move(stage));
  return stages;
}

}  // namespace sparsedist
