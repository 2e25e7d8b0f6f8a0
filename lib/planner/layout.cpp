#include "lib/planner/layout.hpp"

#include <algorithm>

#include "lib/kernels/partitions.hpp"

namespace sparsedist {
namespace {

TablePlan replicate(const TableSpec& table, std::span<const int> owners) {
  TablePlan plan{Sharding::data_parallel, table.rows, {}};
  for (const int rank : owners) plan.shards.push_back({rank, 0, table.rows, 0, table.dim});
  return plan;
}

std::int64_t divide_up(std::int64_t count, std::int64_t parts) {
  return (count + parts - 1) / parts;
}

/// What cannot be split: a partition, or else a row.
Partitions units_of(const TableSpec& table) {
  return table.has_partitions() ? Partitions::of(table) : Partitions{table.rows, 1, table.rows};
}

TablePlan split_rows(const TableSpec& table, Sharding sharding, std::span<const int> owners) {
  const Partitions units = units_of(table);
  const auto first_row = [&](std::int64_t unit) {
    return table.has_partitions() ? units.first_row(unit) : unit;
  };
  const std::int64_t block = divide_up(units.count, std::ssize(owners));
  TablePlan plan{sharding, block * units.ids_each, {}};
  for (std::int64_t unit = 0; unit < units.count; unit += block) {
    plan.shards.push_back({owners[plan.shards.size()], first_row(unit),
                           first_row(std::min(unit + block, units.count)) - first_row(unit), 0,
                           table.dim});
  }
  return plan;
}

TablePlan split_columns(const TableSpec& table, std::span<const int> owners) {
  TablePlan plan{Sharding::column_wise, Partitions::of(table).places(), {}};
  const int parts = std::min(table.dim, static_cast<int>(owners.size()));
  for (int part = 0, first = 0; part < parts; ++part) {
    const int columns = table.dim / parts + (part < table.dim % parts ? 1 : 0);
    plan.shards.push_back({owners[part], 0, table.physical_rows(), first, columns});
    first += columns;
  }
  return plan;
}

}  // namespace

RowBlocks row_blocks(const TableSpec& table, int owners) {
  const Partitions units = units_of(table);
  const std::int64_t block = divide_up(units.count, owners);
  return {static_cast<int>(divide_up(units.count, block)),
          table.has_partitions() ? divide_up(block * units.keep_rows, units.count) : block,
          block * units.ids_each};
}

TablePlan lay_out(const TableSpec& table, Sharding sharding, std::span<const int> owners) {
  if (sharding == Sharding::data_parallel) return replicate(table, owners);
  if (sharding == Sharding::column_wise) return split_columns(table, owners);
  return split_rows(table, sharding, owners);
}

}  // namespace sparsedist
