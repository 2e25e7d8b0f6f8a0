#pragma once

#include <vector>

#include "lib/graph/graph.hpp"

namespace sparsedist {

/// Lookups that share one set of exchanges.
struct LookupGroup {
  std::vector<int> lookups;
  bool is_hoisted = true;
  bool weighted = false;
};

/// A step of the forward pass: one node, or the arrival of a group's vectors.
struct Stage {
  bool is_group;
  int index;
};

/// A graph cut at its exchanges. Each stage comes as early as its inputs allow, so the work that
/// needs no embedding runs while the embeddings travel, in both passes.
struct Stages {
  std::vector<int> early_nodes;
  /// The first is hoisted and exists even if empty: its splits also count the global batch.
  std::vector<LookupGroup> groups;
  std::vector<Stage> forward;

  std::vector<int> nodes_of(Stage stage) const {
    return stage.is_group ? groups[stage.index].lookups : std::vector{stage.index};
  }
};

Stages cut_at_exchanges(const Graph& graph);

}  // namespace sparsedist
