#pragma once

#include "lib/planner/cluster.hpp"
#include "lib/planner/workload.hpp"

namespace sparsedist {

/// Settles every table's `store` and the size of its cache. Tables that may leave the device do so,
/// the largest first, until the job fits: to the host if that is other memory and has room, and
/// otherwise to the disk. If that would not be enough, they all stay.
void choose_stores(Workload& work, const Cluster& cluster);

}  // namespace sparsedist
