#pragma once

#include <variant>
#include <vector>

#include "lib/graph/graph.hpp"

namespace sparsedist {

/// Work on this rank alone. It is short, so that a CPU's exchanges advance between two of them.
struct Compute {
  std::vector<int> nodes;
};

/// A group of lookups that share one set of exchanges.
struct Lookups {
  std::vector<int> nodes;
  int number = 0;  ///< among the groups, in the order of their first nodes
  int space = sample_space;
  bool is_hoisted = true;
  bool weighted = false;
  bool is_trained = true;      ///< false for those of frozen tables
  bool has_wide_keys = false;  ///< those of collision-free tables

  int words_an_id() const { return 1 + weighted + has_wide_keys; }
  bool updates_rows() const { return is_trained && !nodes.empty(); }
};

using Stage = std::variant<Compute, Lookups>;

const std::vector<int>& nodes_of(const Stage& stage);

/// A graph cut at its exchanges, less its losses. Each stage comes as early as its inputs allow, so
/// the work that needs no embedding runs while the embeddings travel, in both passes.
struct Stages {
  std::vector<int> early_nodes;
  std::vector<Stage> forward;

  /// By number. The first is hoisted and exists even if empty: its splits count the global batch.
  std::vector<const Lookups*> groups() const;
};

Stages cut_at_exchanges(const Graph& graph);

}  // namespace sparsedist
