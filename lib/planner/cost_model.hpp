#pragma once

// What a shard costs in one step. docs/sharding.md states the model in words.

#include "lib/planner/cluster.hpp"
#include "lib/planner/workload.hpp"
#include "lib/spec/plan.hpp"

namespace sparsedist {

/// Bytes between a shard and one other rank.
struct Traffic {
  double out = 0;   ///< ids and gradients, to the shard
  double back = 0;  ///< pooled vectors

  double both() const { return out + back; }
  void operator+=(const Traffic& other) {
    out += other.out;
    back += other.back;
  }
};

struct Expense {
  double seconds = 0;  ///< of computing
  double buffer_bytes = 0;

  void operator+=(const Expense& other) {
    seconds += other.seconds;
    buffer_bytes += other.buffer_bytes;
  }
};

/// Costs add up, so one of these also stands for all the shards of a rank or a node.
struct ShardCost {
  double rows = 0;
  double table_bytes = 0;  ///< weights, with their optimiser's state and any index, tail or cache
  Expense owner;
  /// Its table's most popular row, beyond an even share. Any shard may be the one that holds it,
  /// and then every rank waits for that one. So these do not add up, and the largest counts.
  double hot_seconds = 0;
  Expense everyone;  ///< what each rank spends on sending its samples there
  Traffic within_node, between_nodes;
  double relayed_bytes = 0;  ///< table_row_wise's partial sums and gradients, from the owner
  double reduced_bytes = 0;  ///< a replica's gradient

  void operator+=(const ShardCost& other);
};

class CostModel {
 public:
  CostModel(const Workload& work, const Cluster& cluster);

  /// Of a shard of this shape, which is one of its table's `shards`.
  ShardCost of(const TableDemand& table, Sharding sharding, const Shard& shard, int shards) const;

  /// What a rank needs whatever the plan: the dense model and the program itself.
  double dense_seconds() const;
  double dense_bytes() const;
  double load_seconds() const;

  /// The part of an all-reduce's sending that crosses the network, and all of it.
  double reduction_network_bytes(double bytes) const;
  double reduction_bytes(double bytes) const { return 2 * (ranks_ - 1) / ranks_ * bytes; }
  double link_seconds(double node_bytes, double network_bytes) const;
  double reduction_seconds(double bytes) const;

 private:
  /// What one rank's samples ask of one shard.
  struct Flow {
    double bags, ids;
    double message_bytes, vector_bytes;
  };

  Flow flow_to(const TableDemand& table, const Shard& shard, bool keeps_empty_bags) const;
  double row_bytes(const TableSpec& table, int columns) const;
  double table_bytes(const TableSpec& table, const Shard& shard) const;
  Expense serving(const TableDemand& demand, const Shard& shard, const Flow& flow,
                  int sources) const;
  Expense caching(const TableSpec& table, const Shard& shard, double ids, double touched) const;
  double hot_seconds(const TableDemand& demand, const Shard& shard, double ids) const;
  Expense asking(const TableDemand& table, const Shard& shard, const Flow& flow) const;
  void add_relay(ShardCost& cost, const TableDemand& table, const Flow& flow, int shards) const;
  /// Its vectors travel, and perhaps their gradients.
  double passes(const TableDemand& table) const {
    return work_.updates(table.spec) || table.has_learned_weights ? 2 : 1;
  }

  const Workload& work_;
  Hardware hardware_;
  double ranks_;
  double nodes_;
  double samples_;  ///< a rank
};

}  // namespace sparsedist
