#pragma once

#include "lib/planner/packing.hpp"

namespace sparsedist {

/// The fastest packing found that fits or, failing that, the one that comes closest.
Packing best_packing(const Workload& work, const Cluster& cluster);

/// The same as best_packing().fits(), but stops at the first that does.
bool can_fit(const Workload& work, const Cluster& cluster);

}  // namespace sparsedist
