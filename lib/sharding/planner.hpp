#pragma once

#include "lib/graph/graph.hpp"
#include "lib/sharding/plan.hpp"

namespace sparsedist {

/// Places every table, honouring those whose sharding is given. Deterministic.
ShardingPlan plan_sharding(const Graph& graph, std::int64_t global_batch, int ranks);

}  // namespace sparsedist
