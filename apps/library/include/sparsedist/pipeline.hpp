#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <sparsedist/model.hpp>
#include <sparsedist/world.hpp>
#include <string>
#include <string_view>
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

/// A value that is undefined, as with one class only, or that does not apply to the task, is NaN.
struct TaskMetrics {
  std::int64_t samples = 0;  ///< those that have a target
  double loss = 0;
  double auc = 0;
  double gauc = 0;     ///< needs the job's `metrics.group_by`
  double logloss = 0;  ///< in nats
  double ne = 0;       ///< log loss over that of always predicting the click rate
  double calibration = 0;
  double accuracy = 0;
  double rmse = 0;
  double mae = 0;
};

/// It has a fixed size, so that run_on_ranks can return a plain struct that holds Metrics.
class MetricsByTask {
 public:
  std::size_t size() const { return size_; }
  /// Throws if the job has no such task. That of `data.label` is `prediction`.
  const TaskMetrics& at(std::string_view name) const;
  const TaskMetrics& operator[](std::string_view name) const { return at(name); }

 private:
  friend class Pipeline;
  struct Entry {
    std::uint64_t name_hash = 0;
    TaskMetrics metrics;
  };

  std::size_t size_ = 0;
  std::array<Entry, 101> entries_{};
};

/// A retrieval task's means over the users, for the best `k` items of the whole catalogue.
struct RankingMetrics {
  int k = 0;
  double hit = 0;
  double recall = 0;
  double ndcg = 0;
};

/// Of a fixed size too.
class MetricsByCutoff {
 public:
  /// Throws unless the job's `metrics.k` has it.
  const RankingMetrics& at(int k) const;

 private:
  friend class Pipeline;
  std::array<RankingMetrics, 20> entries_{};
};

/// Over all ranks' samples.
struct Metrics {
  std::int64_t samples = 0;
  // Of the first binary task, or NaN:
  double auc = 0;
  double logloss = 0;
  double ne = 0;
  double calibration = 0;

  double loss = 0;  ///< the weighted sum of the tasks' losses
  MetricsByTask tasks = {};
  // Of a retrieval task, whose samples are users: the model's, and the most popular items'.
  MetricsByCutoff ranking = {};
  MetricsByCutoff popular = {};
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
/// a process has one pipeline at a time, but any number in turn.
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
  /// Flushes, and writes a results file as `sparsedist train` does: the steps and evaluations so
  /// far, the plan, the events, and each rank's times.
  void write_results(const std::filesystem::path& file);

 private:
  struct State;

  World& world_;
  std::unique_ptr<State> state_;
};

}  // namespace sparsedist::v1
