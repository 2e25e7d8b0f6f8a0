#pragma once

// A shard is an index over a store. Each index and store covers all of one rank's shards of its
// kind, so that a batch needs one launch of each.

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "lib/events/event_log.hpp"
#include "lib/kernels/tables.hpp"
#include "lib/spec/plan.hpp"
#include "lib/spec/state_array.hpp"
#include "mpi/world.hpp"

namespace sparsedist {

struct LocalShard : Shard {
  int table;
  int index;  ///< in the table's plan
  bool is_replica;

  bool is_copy() const { return is_replica && index > 0; }
};

/// What one rank holds of a model's tables.
struct Holdings {
  const std::vector<TableSpec>& tables;
  bool is_training;
  std::vector<LocalShard> shards;                        ///< by table, then by index
  std::vector<std::optional<OptimizerSpec>> optimizers;  ///< by table; none if it is not trained

  /// One that is not trained has the state of SGD, which is none.
  OptimizerType optimizer_type(int table) const {
    return optimizers[table] ? optimizers[table]->type : OptimizerType::sgd;
  }
};

/// One group's keys at an index, with the rows that they were given.
struct FoundKeys {
  Keys keys{};
  std::uint32_t* rows = nullptr;
  std::int64_t admissions = 0;  ///< that the index had made by then
};

/// From keys to rows. It is part of the model, and saved. A shard with none has its keys as rows.
class KeyIndex {
 public:
  virtual ~KeyIndex() = default;

  /// What RouteKeys::index must be for one of the rank's shards; null if it is not this index's.
  virtual const void* view_of(int shard) const = 0;
  /// Changes nothing, so that a lookup may be repeated.
  virtual void find(Stream stream, const Keys& keys, std::uint32_t* rows) const = 0;
  virtual std::vector<StateArray> state() = 0;
  /// After that was loaded from a smaller table.
  virtual void grown(int /*table*/) {}

  // Before an update, an index may give its keys rows, and then start those.
  virtual bool admits() const { return false; }
  virtual std::int64_t admissions() const { return 0; }
  virtual void admit(Stream, std::span<const FoundKeys>) {}
  virtual void start_admitted(Stream) {}

  // After the `step`-th update, each group's keys are counted, and then the index learns.
  virtual void count(Stream, const Keys&) {}
  virtual void learn(Stream, std::int64_t /*step*/) {}
  /// The same on every rank. If so, no batch may then be between its lookup and its update.
  virtual bool moves_rows_after(std::int64_t /*step*/) const { return false; }
  /// Collective. Tells what moved, at the latest while the next step is issued.
  virtual void log(World&, EventLog&, std::int64_t /*step*/) const {}
};

/// From rows to memory. No result depends on its placement.
class RowStore {
 public:
  virtual ~RowStore() = default;

  /// Says in the view where one of the rank's shards has its rows, and in the next those of any
  /// tail.
  virtual void locate(int shard, ShardView* view) = 0;
  virtual void pool(Stream stream, const Segments& segments) const = 0;
  virtual std::vector<StateArray> state() = 0;
};

/// Rows on the device, with their optimiser's state; of a cached table, those of its cache.
std::unique_ptr<RowStore> make_resident_store(const Holdings& held);

// A compact table (see CompactSpec) is as small in memory as in its file.
std::unique_ptr<KeyIndex> make_sorted_index(const Holdings& held);
std::unique_ptr<RowStore> make_quantised_store(const Holdings& held);
std::int64_t compact_bytes(const TableSpec& table, const Shard& shard);

}  // namespace sparsedist
