#pragma once

#include <vector>

#include "lib/graph/stages.hpp"
#include "lib/kernels/partitions.hpp"
#include "lib/tables/trained_rows.hpp"

namespace sparsedist {

/// The routes (see lib/kernels/routing.hpp) of one group of lookups, as one rank sees them.
/// The same plan carries ids out, vectors back and gradients out again.
struct RoutePlan {
  /// From this rank's samples to a shard. A replicated table has only the route to its own copy.
  struct Outbound {
    int lookup;  ///< within the group
    Shard shard;
    bool answers;  ///< false if its vectors go to a relay instead (see relay.hpp)

    int vector_columns() const { return answers ? shard.columns : 0; }
  };
  /// From some rank's samples to one of this rank's shards.
  struct Inbound {
    int shard;  ///< its number on this rank
    int columns;
    bool answers;
    double bags_per_sample;  ///< a generous guess

    int vector_columns() const { return answers ? columns : 0; }
  };
  /// An inbound route's vectors on their way between a shard and a relay, as either one knows them.
  struct Partial {
    int source;
    int route;
    int part;  ///< the relay's number for it
  };
  /// An inbound route for which this rank is the relay.
  struct Sum {
    int route;
    int first_part;
    int parts;
  };
  struct Table {
    std::int64_t rows;
    Partitions partitions;
    std::int64_t block_rows;
    int blocks;
    int shards_per_block;
    int first_shard;  ///< in `route_of_shard`
    bool is_relayed;
    RowMask trained;
  };

  /// Without `trained`, every id counts.
  RoutePlan(const Graph& graph, const Lookups& group, const ShardingPlan& plan, const Tables& local,
            TrainedRows* trained, int this_rank, int rank_count);

  /// A guess at the most numbers that this rank's shards give another rank for each of its samples.
  double most_numbers_per_sample() const;

  const Lookups& lookups;
  const Tables& held;
  int rank;
  int ranks;
  RowShapes shapes;           ///< of the routes' vectors
  std::vector<Table> tables;  ///< for each lookup

  /// Both by the other rank, then by lookup, then by shard: so the two ends agree on the order.
  std::vector<Outbound> outbound;
  std::vector<Inbound> inbound;
  /// Where each rank's begin, and then their count.
  std::vector<int> first_outbound, first_inbound;

  bool has_relays = false;  ///< on any rank
  /// For each other rank, by source and then by lookup.
  std::vector<std::vector<Partial>> partials_to, partials_from;
  std::vector<Sum> sums;
  int part_count = 0;

  DeviceBuffer<int> route_of_shard;
  DeviceBuffer<int> device_first_outbound;

 private:
  void relay_last_inbound(const TablePlan& table, int source);
};

}  // namespace sparsedist
