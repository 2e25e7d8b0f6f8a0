#pragma once

// A row that no sample has trained still holds its random start, which would only add noise to a
// prediction. Comparing a row with that start tells which they are, at no cost to training.

#include <cstdint>
#include <span>
#include <vector>

#include "lib/kernels/routing.hpp"
#include "lib/tables/tables.hpp"
#include "mpi/world.hpp"

namespace sparsedist {

/// Which rows of each table are trained, on every rank: a bit a row.
class TrainedRows {
 public:
  /// Collective. In a table that is given no start, every row counts.
  TrainedRows(World& world, Tables& store, std::span<const std::optional<TableStart>> starts);

  RowMask mask_of(int table) { return {bits_[table].data(), dropped_.data() + table}; }
  /// Collective. How many ids of each table were read as missing.
  std::vector<std::uint64_t> dropped_ids(World& world) const;

 private:
  std::vector<DeviceBuffer<std::uint32_t>> bits_;
  DeviceBuffer<std::uint64_t> dropped_;
};

/// The same question, of one row on the host.
class InitialRows {
 public:
  InitialRows(const TableSpec& table, const TableStart& start)
      : random_(table_random(table, start.seed)),
        bound_(start.bound),
        is_rounded_(table.precision == Precision::bf16) {}

  /// Zeroes the weights if they are still those that the row started with, and then returns true.
  bool clear_if_untrained(std::int64_t row, std::span<float> weights) const;

 private:
  Random random_;
  float bound_;
  bool is_rounded_;
};

}  // namespace sparsedist
