#pragma once

#include <map>
#include <utility>
#include <vector>

#include "lib/kernels/compact_lookup.hpp"
#include "lib/spec/plan.hpp"
#include "lib/spec/state_array.hpp"

namespace sparsedist {

std::int64_t compact_bytes(const TableSpec& table, const Shard& shard);

/// One rank's shards of a compact model, as small in memory as in their file. In a model, every
/// table is compact or none is.
class CompactStore {
 public:
  CompactStore(const std::vector<TableSpec>& tables, const ShardingPlan& plan, int rank);

  /// In device memory. `shard` counts within the table's plan, and must be this rank's.
  const CompactView* view_of(int table, int shard) const {
    return views_.at({table, shard}).data();
  }

  const std::vector<StateArray>& state() const { return state_; }

 private:
  void add_table(int index, const TableSpec& table, const TablePlan& plan, int rank);
  /// Allocates a run of the array's rows.
  template <class T>
  const T* add_part(StateArray& array, std::int64_t first_row, std::int64_t rows, bool is_copy);

  std::vector<StateArray> state_;
  std::vector<DeviceBuffer<std::byte>> memory_;
  std::map<std::pair<int, int>, DeviceBuffer<CompactView>> views_;
};

}  // namespace sparsedist
