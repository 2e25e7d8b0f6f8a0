#pragma once

// From a job to its sharding plan.

#include "io/data/data.hpp"
#include "io/job/job.hpp"
#include "lib/planner/planner.hpp"

namespace sparsedist {

/// The job's model, with the bag sizes that its data really has.
Graph trace_job(const Job& job, const Data& data);

/// Without optimisers, that of evaluating the job's model. Settles the stores of the graph's
/// tables.
Workload workload_of(const Job& job, Graph& graph, const std::optional<Optimizers>& optimizers,
                     const Cluster& cluster, std::optional<Precision> precision = {});

/// Refuses a job whose model or plan is wrong whatever its data, before any is converted.
void check_job(const Job& job, const Cluster& cluster);

/// The file that the job's `plan` key names, which only training heeds, or else a new plan.
ShardingPlan plan_for(const Job& job, const Workload& work, const Cluster& cluster);

}  // namespace sparsedist
