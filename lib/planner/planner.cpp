#include "lib/planner/planner.hpp"

#include "lib/planner/advice.hpp"
#include "lib/planner/layout.hpp"
#include "lib/planner/search.hpp"
#include "mpi/error.hpp"

namespace sparsedist {

ShardingPlan plan_sharding(const Workload& work, const Cluster& cluster) {
  const Packing best = best_packing(work, cluster);
  if (!best.fits()) throw InputError("{}", explain_misfit(work, cluster, best));
  ShardingPlan plan;
  for (std::size_t t = 0; t < work.tables.size(); ++t) {
    plan.push_back(lay_out(work.tables[t].spec, best.tables[t].sharding, best.tables[t].owners));
  }
  return plan;
}

}  // namespace sparsedist
