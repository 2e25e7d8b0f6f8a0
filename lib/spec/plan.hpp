#pragma once

#include <cstdint>
#include <vector>

#include "lib/spec/table_spec.hpp"

namespace sparsedist {

/// Ids travel and are sorted as 32-bit numbers of rows.
inline constexpr std::int64_t most_rows_per_rank = UINT32_MAX;

/// The rectangle of a table that one rank holds.
struct Shard {
  int rank = 0;
  std::int64_t first_row = 0;
  std::int64_t rows = 0;
  int first_column = 0;
  int columns = 0;
};

/// A table is a grid of shards: id / block_rows picks the block, and id % block_rows the row in it.
/// With Partitions, the blocks divide the ids' places, and the shards are physical rows.
/// The blocks of a table_row_wise table lie on different ranks of one node.
/// A replicated table is one block, with one shard on every rank.
struct TablePlan {
  Sharding sharding = Sharding::table_wise;
  std::int64_t block_rows = 0;
  std::vector<Shard> shards;  ///< by block, then by column; none is empty
};

/// One entry for each table, in the graph's order.
using ShardingPlan = std::vector<TablePlan>;

}  // namespace sparsedist
