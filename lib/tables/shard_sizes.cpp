#include "lib/tables/shard_sizes.hpp"

#include <cmath>

#include "lib/kernels/hash_partition.hpp"
#include "lib/kernels/pruning.hpp"
#include "lib/optim/optimizer.hpp"

namespace sparsedist {

Shard tail_of(const TableSpec& table, const Shard& shard) {
  if (!table.tail) return {shard.rank};
  const Partitions partitions = Partitions::of(table);
  const auto first_at = [&](std::int64_t row) {
    return partitions.first_tail_row(partitions.starting_at(row));
  };
  const std::int64_t first = first_at(shard.first_row);
  return {shard.rank, first, first_at(shard.first_row + shard.rows) - first, 0, table.tail->dim};
}

std::int64_t rows_on_device(const TableSpec& table, const Shard& shard) {
  if (!table.is_cached() || table.cache_rows == 0) return shard.rows;
  const double share = std::ceil(1.0 * table.cache_rows * shard.rows / table.physical_rows());
  return std::min(shard.rows, std::max(static_cast<std::int64_t>(share), table.least_cache_rows));
}

std::int64_t row_bytes(const TableSpec& table, int columns, OptimizerType optimizer) {
  return std::int64_t{columns} * element_bytes(table.precision) +
         state_floats(optimizer, columns) * std::int64_t{sizeof(float)};
}

std::int64_t record_bytes(const TableSpec& table, int columns, OptimizerType optimizer) {
  return round_up(row_bytes(table, columns, optimizer), sizeof(float));
}

std::int64_t index_bytes(const TableSpec& table, const Shard& shard) {
  if (!table.has_partitions()) return 0;
  const Partitions partitions = Partitions::of(table);
  const std::int64_t count = partitions.starting_at(shard.first_row + shard.rows) -
                             partitions.starting_at(shard.first_row);
  if (table.collision_free) {
    constexpr std::int64_t per_row = sizeof(*HashView::keys) + sizeof(RowUse) +
                                     2 * sizeof(*HashView::probes) + 2 * sizeof(*HashView::waiting);
    return shard.rows * per_row + count * std::int64_t{sizeof(PartitionHead)};
  }
  constexpr std::int64_t per_id = sizeof(*PrunedView::slots) + sizeof(*PrunedView::utility);
  constexpr std::int64_t per_row =
      sizeof(*PrunedView::row_ids) + sizeof(Claim) + sizeof(*PrunedView::moved);
  return count * partitions.ids_each * per_id + shard.rows * per_row;
}

std::int64_t device_bytes(const TableSpec& table, const Shard& shard, OptimizerType optimizer) {
  constexpr std::int64_t word = sizeof(std::uint32_t);
  const Shard tail = tail_of(table, shard);
  const std::int64_t rows = rows_on_device(table, shard);
  const std::int64_t directory = table.is_cached() ? (shard.rows + 2 * rows) * word : 0;
  return rows * row_bytes(table, shard.columns, optimizer) + directory +
         tail.rows * row_bytes(table, tail.columns, optimizer) + index_bytes(table, shard);
}

std::int64_t backing_bytes(const TableSpec& table, const Shard& shard, OptimizerType optimizer) {
  return table.is_cached() ? shard.rows * record_bytes(table, shard.columns, optimizer) : 0;
}

}  // namespace sparsedist
