#include "lib/graph/stages.hpp"

#include <algorithm>
#include <map>
#include <tuple>

namespace sparsedist {

Stages cut_at_exchanges(const Graph& graph) {
  Stages stages{.groups = {LookupGroup{}}};
  // A node's round is the number of exchanges, one after another, that it waits for.
  std::vector<int> rounds(graph.nodes.size());
  std::map<std::tuple<int, bool, bool>, int> group_of{{{1, true, false}, 0}};
  std::vector<std::pair<int, Stage>> ordered{{1, {true, 0}}};

  for (int index = 0; index < std::ssize(graph.nodes); ++index) {
    const Node& node = graph.nodes[index];
    int& round = rounds[index];
    for (const int input : node.inputs) round = std::max(round, rounds[input]);
    if (node.is_early()) {
      stages.early_nodes.push_back(index);
    } else if (!node.lookup) {
      ordered.push_back({round, {false, index}});
    } else {
      const LookupGroup kind{{}, graph.is_hoisted(node), node.inputs.size() == 2};
      const auto [group, is_new] = group_of.try_emplace({++round, kind.is_hoisted, kind.weighted},
                                                        static_cast<int>(stages.groups.size()));
      if (is_new) {
        stages.groups.push_back(kind);
        ordered.push_back({round, {true, group->second}});
      }
      stages.groups[group->second].lookups.push_back(index);
    }
  }

  std::ranges::stable_sort(ordered, {}, [](const auto& entry) {
    return std::pair(entry.first, !entry.second.is_group);
  });
  for (const auto& [round, stage] : ordered) stages.forward.push_back(stage);
  return stages;
}

}  // namespace sparsedist
