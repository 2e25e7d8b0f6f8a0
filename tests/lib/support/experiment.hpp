#pragma once

// A small training job, described once and run by both the library and the reference.

#include <map>
#include <string>
#include <vector>

#include "lib/pipeline/pipeline.hpp"
#include "lib/spec/model_spec.hpp"

namespace sparsedist::testing {

struct Sample {
  float label = 0;
  float weight = 1;
  std::vector<double> dense;
  std::vector<std::vector<std::uint64_t>> bags;  ///< for each feature, then any ids' weights
};

/// Every array of a model, whole, by its path.
using Snapshot = std::map<std::string, std::vector<double>>;

struct Experiment {
  Schema schema;
  std::vector<TableSpec> tables;
  ModelSpec model;
  Optimizers optimizers{{OptimizerType::adagrad, 0.05}, {OptimizerType::rowwise_adagrad, 0.05}};
  std::vector<Sample> samples;
  std::int64_t batch = 8;
  std::int64_t steps = 10;
  std::uint64_t seed = 7;
  Precision precision = Precision::fp32;
  PipelineOptions pipeline;
  std::optional<ShardingPlan> plan;  ///< in place of the planner's for one node

  /// The first row of a step's batch, and its size. Epochs take the samples in order.
  std::pair<std::int64_t, std::int64_t> rows_of(std::int64_t step) const;
  void shard_all(Sharding sharding);
  /// Random samples, with empty bags, repeated ids and ids past the tables' rows.
  void draw_samples(int count, int longest_bag = 4);
};

/// DLRM over 29 samples: three dense columns, a sum-pooled table, a mean-pooled one that two
/// columns share, and one with fewer rows than there may be ranks.
Experiment small_dlrm(int dim = 8);

/// Parses "x: op=linear in=a,b width=3".
std::vector<NodeSpec> custom_graph(const std::vector<std::string>& lines);

struct Outcome {
  std::vector<double> losses;
  Snapshot before, after;
};

class SampleSource : public BatchSource {
 public:
  explicit SampleSource(const Experiment& experiment, std::int64_t first_step = 0)
      : experiment_(experiment), first_step_(first_step), next_(first_step) {}

  std::int64_t batches() const override { return experiment_.steps - first_step_; }
  /// Too few on two ranks, so that blocks both fit shared memory and outgrow it.
  std::int64_t most_samples() const override { return experiment_.batch / 3; }
  bool try_take(Batch& batch) override;
  std::int64_t taken() const { return next_ - first_step_; }

 private:
  const Experiment& experiment_;
  std::int64_t first_step_;
  std::int64_t next_;
};

Transport& test_transport();
std::unique_ptr<Model> build_model(const Experiment& experiment,
                                   Transport& transport = test_transport());
Snapshot snapshot(Model& model);

/// `between_steps` runs after every Pipeline::step.
Outcome train(const Experiment& experiment,
              const std::function<void(Pipeline&, Model&)>& between_steps = {});

/// Losses within `loss_tolerance`, and each array's change within `change_tolerance` of its norm.
void expect_close(const Outcome& actual, const Outcome& expected, double loss_tolerance = 1e-5,
                  double change_tolerance = 1e-3);
void expect_same_bits(const Outcome& actual, const Outcome& expected);
/// Trains, and compares with the float64 reference.
void expect_matches_reference(const Experiment& experiment);

/// The message of the Error that `action` throws; empty if it throws none.
std::string error_of(const std::function<void()>& action);

}  // namespace sparsedist::testing
