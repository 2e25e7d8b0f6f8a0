#pragma once

// A plan as YAML: each table's sharding, and the ranks of its shards. See docs/sharding.md.

#include <filesystem>

#include "lib/planner/cluster.hpp"
#include "lib/planner/workload.hpp"
#include "lib/spec/plan.hpp"

namespace sparsedist {

/// Replaces the file, whole. One rank calls it.
void write_plan(const std::filesystem::path& path, const Workload& work, const ShardingPlan& plan,
                int ranks);

/// Throws InputError, naming the line, unless the plan suits this job on this cluster.
ShardingPlan read_plan(const std::filesystem::path& path, const Workload& work,
                       const Cluster& cluster);

/// Whether the file says that it is a plan.
bool is_plan_file(const std::filesystem::path& path);

}  // namespace sparsedist
