#pragma once

#include <string>
#include <vector>

#include "lib/planner/cost_model.hpp"

namespace sparsedist {

/// One way to cut a table, before its shards have owners. The largest shard stands for each.
struct Cut {
  Sharding sharding;
  int shards;
  double rows;
  double seconds, bytes;                ///< for a shard's owner
  double shared_seconds, shared_bytes;  ///< for every rank, whatever it owns
  double hot_seconds;                   ///< see ShardCost

  double total_seconds(int ranks) const { return seconds * shards + shared_seconds * ranks; }
};

/// Lists and prices the cuts that a table's keys allow.
class Cutter {
 public:
  Cutter(const Workload& work, const Cluster& cluster);

  /// Simplest first. Throws InputError if the table cannot have the sharding that it asks for.
  std::vector<Cut> cuts_of(const TableDemand& table) const;
  /// Into at most `owners` shards.
  Cut cut(const TableDemand& table, Sharding sharding, int owners) const;
  const CostModel& model() const { return model_; }

 private:
  const Workload& work_;
  CostModel model_;
  int ranks_;
  int largest_node_;
  double node_peers_ = 0;  ///< of the average rank
};

/// As in "cannot be column_wise, since...". Empty if the table can have this sharding.
std::string obstacle_to(Sharding sharding, const TableSpec& table, const Workload& work);

}  // namespace sparsedist
