#pragma once

#include "lib/planner/cluster.hpp"
#include "lib/planner/workload.hpp"
#include "lib/spec/plan.hpp"

namespace sparsedist {

/// Places every table so that the slowest rank's step is short, honouring those whose sharding is
/// given. Deterministic. If nothing fits, throws InputError, saying by how much and what would.
ShardingPlan plan_sharding(const Workload& work, const Cluster& cluster);

}  // namespace sparsedist
