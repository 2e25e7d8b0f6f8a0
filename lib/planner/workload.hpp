#pragma once

#include <optional>
#include <vector>

#include "lib/executor/schedule.hpp"
#include "lib/graph/graph.hpp"
#include "lib/spec/optimizer_spec.hpp"
#include "lib/spec/precision.hpp"

namespace sparsedist {

/// A table, and how often the model looks it up.
struct TableDemand {
  TableSpec spec;
  double lookups = 0;  ///< bags for each sample, with spec.ids_per_sample in each
  double weighted_lookups = 0;
  bool has_learned_weights = false;  ///< then gradients travel to it even if it is frozen
};

/// All that the planner knows of a job.
struct Workload {
  struct Options {
    std::int64_t batch = 0;  ///< global
    Precision precision = Precision::fp32;
    std::optional<Optimizers> optimizers;  ///< none for a model that is only evaluated
    Schedule schedule = named_schedule("sparse_dist");
  };
  Workload(const Graph& graph, const Options& options);

  bool is_training() const { return table_optimizer.has_value(); }
  bool updates(const TableSpec& table) const { return is_training() && !table.is_frozen; }
  OptimizerType optimizer_of(const TableSpec& table) const;
  /// Row-wise Adagrad and a tail need a whole row, and a compact table's scale spans one.
  bool can_split_columns(const TableSpec& table) const;

  std::vector<TableDemand> tables;
  double batch;
  Precision precision;
  std::optional<OptimizerType> table_optimizer;
  int batches_in_flight;
  int vectors_in_flight;  ///< batches between their lookup and their update
  int lookup_groups = 0;
  int groups_with_gradients = 0;

  double dense_parameters = 0;
  double dense_bytes = 0;   ///< with their gradients and optimiser state
  double input_bytes = 0;   ///< of a sample in a batch
  double sample_bytes = 0;  ///< its inputs in every batch in flight, and its activations
};

}  // namespace sparsedist
