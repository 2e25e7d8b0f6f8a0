#include "lib/planner/planner.hpp"

#include "lib/planner/advice.hpp"
#include "lib/planner/layout.hpp"
#include "lib/planner/search.hpp"
#include "mpi/error.hpp"

namespace sparsedist {
namespace {

/// Sharding decides the order of sums. So that `store` changes no bit, it changes no plan either,
/// unless it must.
Packing packing_whatever_the_stores(const Workload& work, const Cluster& cluster) {
  Workload resident = work;
  bool is_any_cached = false;
  for (TableDemand& table : resident.tables) {
    is_any_cached |= table.spec.is_cached();
    table.spec.store = Store::device;
  }
  Packing best = best_packing(resident, cluster);
  if (!is_any_cached || (best.fits() && can_fit(work, cluster))) return best;
  return best_packing(work, cluster);
}

}  // namespace

ShardingPlan plan_sharding(const Workload& work, const Cluster& cluster) {
  const Packing best = packing_whatever_the_stores(work, cluster);
  if (!best.fits()) throw InputError("{}", explain_misfit(work, cluster, best));
  ShardingPlan plan;
  for (std::size_t t = 0; t < work.tables.size(); ++t) {
    plan.push_back(lay_out(work.tables[t].spec, best.tables[t].sharding, best.tables[t].owners));
  }
  return plan;
}

}  // namespace sparsedist
