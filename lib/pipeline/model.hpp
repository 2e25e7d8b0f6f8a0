#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "lib/dense/dense_parameters.hpp"
#include "lib/tables/trained_rows.hpp"
#include "mpi/transport.hpp"
#include "mpi/world.hpp"

namespace sparsedist {

struct ModelOptions {
  std::uint64_t seed = 0;
  Precision precision = Precision::fp32;
  std::optional<Optimizers> optimizers;  ///< none for a model that is only evaluated
  bool initialize = true;                ///< false if the caller fills state() instead
  std::filesystem::path disk_folder = "tables";
};

/// A traced graph with its parameters, spread over the ranks. A Pipeline runs it.
class Model {
 public:
  Model(World& world, Transport& transport, Graph graph, ShardingPlan plan, ModelOptions options);

  World& world() const { return world_; }
  Transport& transport() const { return transport_; }
  const Graph& graph() const { return graph_; }
  const ShardingPlan& plan() const { return plan_; }
  const ModelOptions& options() const { return options_; }
  DenseParameters& dense() { return dense_; }
  Tables& tables() { return tables_; }

  /// Weights and optimiser state: the same arrays in the same order on every rank.
  /// Flush the model's pipeline before touching them, and call restored() after writing them.
  std::vector<StateArray> state();
  /// `steps` places the run in its learning-rate schedule and keys dropout. `updates` is the age
  /// of the optimiser's state, which is larger for a run that started from another model.
  void restored(std::int64_t steps, std::int64_t updates);
  std::int64_t steps() const { return steps_; }
  std::int64_t updates() const { return updates_; }
  /// One more update has been issued.
  void count_step() { ++steps_, ++updates_, trained_rows_.reset(); }

  /// For each table. Until they are set, every row counts.
  void set_starts(std::vector<TableStart> starts);
  const std::vector<TableStart>& starts() const { return starts_; }
  /// Collective, and needs a flushed pipeline. Null if every row counts.
  std::shared_ptr<TrainedRows> trained_rows();
  /// Likewise for training, which can train any row but a frozen table's.
  std::shared_ptr<TrainedRows> frozen_rows() { return find_trained_rows(true); }

  /// What a shard occupies anywhere, with its optimiser's state, its index and any cache.
  std::int64_t bytes_of(const TableSpec& table, const Shard& shard) const;

 private:
  std::shared_ptr<TrainedRows> find_trained_rows(bool only_if_frozen);

  World& world_;
  Transport& transport_;
  Graph graph_;
  ShardingPlan plan_;
  ModelOptions options_;
  DenseParameters dense_;
  Tables tables_;
  std::vector<TableStart> starts_ = std::vector<TableStart>(graph_.tables.size());
  std::shared_ptr<TrainedRows> trained_rows_;
  std::int64_t steps_ = 0;
  std::int64_t updates_ = 0;
};

}  // namespace sparsedist
