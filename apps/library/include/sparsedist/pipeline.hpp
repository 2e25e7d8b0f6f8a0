#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <sparsedist/model.hpp>
#include <sparsedist/world.hpp>
#include <string>
#include <vector>

namespace sparsedist::v1 {

/// A finished step.
struct StepReport {
  std::int64_t step = 0;           ///< from 0
  std::int64_t samples = 0;        ///< of all ranks
  double loss = 0;                 ///< their mean, before the update
  std::int64_t local_samples = 0;  ///< of this rank
  double local_loss = 0;           ///< their mean; NaN if there are none
};

/// Over all ranks' samples. A value that is undefined, as with one class only, is NaN.
struct Metrics {
  std::int64_t samples = 0;
  double auc = 0;
  double logloss = 0;  ///< in nats
  double ne = 0;       ///< log loss over that of always predicting the click rate
  double calibration = 0;
};

struct PipelineOptions {
  /// The job file: data, tables, optimisers, batch, length, schedule and plan.
  std::filesystem::path job;
  /// Each is "KEY=VALUE", as for --set.
  std::vector<std::string> settings = {};
  /// If given, it takes the place of the job's `model`.
  ModelFunction model = {};
  /// Called within the pipeline's functions, so it may call neither those nor run_on_ranks.
  std::function<void(const StepReport&)> on_step = {};
};

/// A model in training, spread over the ranks. All ranks make the same calls in the same order, and
/// a process has one pipeline at a time.
class Pipeline {
 public:
  /// Opens the data, traces the model and places its tables.
  Pipeline(World& world, PipelineOptions options);
  ~Pipeline();
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;

  /// Issues the next batch, and reports the one before it, so that the device never runs dry.
  /// Returns false, with everything reported, once the job has its length.
  bool step();
  /// Finishes and reports every issued batch.
  void flush();

  /// Flushes, and measures the model on the job's evaluation data.
  Metrics evaluate();
  /// Flushes, and writes a model file that every command of the program reads.
  void save(const std::filesystem::path& file);

 private:
  struct State;

  World& world_;
  std::unique_ptr<State> state_;
};

}  // namespace sparsedist::v1
