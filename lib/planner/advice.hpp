#pragma once

#include <string>

#include "lib/planner/packing.hpp"

namespace sparsedist {

/// By how much the closest packing misses, and which changes the planner has found to fit.
std::string explain_misfit(const Workload& work, const Cluster& cluster, const Packing& closest);

}  // namespace sparsedist
