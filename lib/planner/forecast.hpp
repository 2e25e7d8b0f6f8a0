#pragma once

#include <algorithm>
#include <vector>

#include "lib/planner/cluster.hpp"
#include "lib/planner/workload.hpp"
#include "lib/spec/plan.hpp"

namespace sparsedist {

/// What the cost model predicts for one rank. Times and traffic are those of a step.
struct RankForecast {
  int node = 0;
  int shards = 0;
  double rows = 0;
  double table_bytes = 0;
  double memory_bytes = 0;  ///< the tables and all else

  double dense_seconds = 0;
  double table_seconds = 0;  ///< with the hottest row
  double hot_seconds = 0;
  double exchange_seconds = 0;   ///< the all-to-alls
  double reduction_seconds = 0;  ///< the all-reduces

  double load_seconds = 0;  ///< on the loader's threads, beside all the others

  double sent_bytes = 0;
  double network_bytes = 0;  ///< the part of those that leaves the node
  int messages = 0;          ///< of the all-to-alls, at most

  /// With nothing overlapped.
  double seconds() const {
    return dense_seconds + table_seconds + exchange_seconds + reduction_seconds;
  }
  double step_seconds() const { return std::max(seconds(), load_seconds); }
};

/// In rank order.
std::vector<RankForecast> forecast(const Workload& work, const Cluster& cluster,
                                   const ShardingPlan& plan);

}  // namespace sparsedist
