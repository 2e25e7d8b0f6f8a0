#pragma once

#include <vector>

#include "lib/embedding/table_store.hpp"
#include "lib/graph/stages.hpp"
#include "lib/pruning/partitions.hpp"

namespace sparsedist {

/// The routes (see lib/kernels/routing.hpp) of one group of lookups, as one rank sees them.
/// The same plan carries ids out, vectors back and gradients out again.
struct RoutePlan {
  /// From this rank's samples to a shard. A replicated table has only the route to its own copy.
  struct Outbound {
    int lookup;  ///< within the group
    Shard shard;
  };
  /// From some rank's samples to one of this rank's shards.
  struct Inbound {
    const ShardView* shard;
    int columns;
  };
  struct Table {
    std::int64_t rows;
    Partitions partitions;
    std::int64_t block_rows;
    int blocks;
    int shards_per_block;
    int first_shard;  ///< in `route_of_shard`
  };

  RoutePlan(const Graph& graph, const LookupGroup& lookups, const ShardingPlan& plan,
            const TableStore& store, int this_rank, int rank_count);

  const LookupGroup& group;
  int rank;
  int ranks;
  bool is_compact = false;
  int widest = 1;
  std::vector<Table> tables;  ///< for each lookup

  /// Both by the other rank, then by lookup, then by shard: so the two ends agree on the order.
  std::vector<Outbound> outbound;
  std::vector<Inbound> inbound;
  /// Where each rank's begin, and then their count.
  std::vector<int> first_outbound, first_inbound;

  DeviceBuffer<int> route_of_shard;
  DeviceBuffer<int> device_first_outbound;
};

}  // namespace sparsedist
