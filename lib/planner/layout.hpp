#pragma once

// The geometry of each kind of sharding.

#include <span>

#include "lib/spec/plan.hpp"

namespace sparsedist {

struct RowBlocks {
  int count;
  std::int64_t most_rows;  ///< physical ones
  std::int64_t ids_each;   ///< more than the rows, if the table is pruned
};
/// What cutting a table's rows for so many owners gives.
RowBlocks row_blocks(const TableSpec& table, int owners);

/// A shard for each owner in turn, or fewer if the rows or the columns run out.
TablePlan lay_out(const TableSpec& table, Sharding sharding, std::span<const int> owners);

}  // namespace sparsedist
