#pragma once

// What a shard holds. The planner and the tables agree on it through these.

#include "lib/spec/plan.hpp"

namespace sparsedist {

/// The shard's part of its table's tail; no rows if there is none.
Shard tail_of(const TableSpec& table, const Shard& shard);

/// Of its cache, or all its rows if it has none.
std::int64_t rows_on_device(const TableSpec& table, const Shard& shard);

/// A row's weights, with their optimiser's state.
std::int64_t row_bytes(const TableSpec& table, int columns, OptimizerType optimizer);
/// The same outside a cache, where each begins at a multiple of four bytes.
std::int64_t record_bytes(const TableSpec& table, int columns, OptimizerType optimizer);

/// Pruning takes 8 bytes an id and a little for each row; a collision-free table, 28 a row.
std::int64_t index_bytes(const TableSpec& table, const Shard& shard);

/// All that it keeps on the device: rows or their cache, its tail and its index.
std::int64_t device_bytes(const TableSpec& table, const Shard& shard, OptimizerType optimizer);
/// And on the host or the disk.
std::int64_t backing_bytes(const TableSpec& table, const Shard& shard, OptimizerType optimizer);

}  // namespace sparsedist
