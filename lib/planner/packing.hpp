#pragma once

#include <vector>

#include "lib/planner/cuts.hpp"

namespace sparsedist {

/// One attempt at a plan.
struct Packing {
  struct Table {
    Sharding sharding;
    std::vector<int> owners;
  };
  std::vector<Table> tables;
  double seconds = 0;       ///< that the slowest rank spends on the tables
  double excess_bytes = 0;  ///< the most by which a rank passes its memory
  double excess_rows = 0;   ///< or most_rows_per_rank

  bool fits() const { return excess_bytes <= 0 && excess_rows <= 0; }
};

/// Gives each table's shards to the least loaded ranks with room for them, largest shards first.
/// A rank's load is its time and, `memory_weight` times as much, its memory, each over the mean.
Packing pack(const Workload& work, const Cluster& cluster, const Cutter& cutter,
             const std::vector<Cut>& cuts, double memory_weight);

}  // namespace sparsedist
