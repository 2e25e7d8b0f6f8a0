#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include "lib/batch/batch.hpp"
#include "lib/executor/schedule.hpp"
#include "lib/executor/timeline.hpp"
#include "lib/pipeline/model.hpp"

namespace sparsedist {

class EventLog;
class Executor;
class StepTasks;

/// A finished batch. The references last until the callback returns.
struct StepReport {
  std::int64_t step = 0;  ///< from 0; in training it continues the model's count
  const Batch& batch;     ///< this rank's samples
  /// Task after task, each [samples, its width], as TaskLoss reads them. In the evaluation of
  /// retrieval, the queries' vectors follow, and then the items'.
  std::span<const float> outputs;
  std::int64_t global_samples = 0;
  double local_loss = 0;  ///< the mean over this rank's samples; NaN if it has none
  double loss = 0;        ///< training only: the global batch's mean, before the update
  /// Training only: the largest value that any rank had passed to Pipeline::signal when this batch
  /// was issued. All ranks see the same one, so they can agree to save or stop at no extra cost.
  int signal = 0;
};

struct PipelineOptions {
  Schedule schedule = named_schedule("sparse_dist");
  std::int64_t stale_after = 900;  ///< the last step that a stale lookup still runs exactly
  bool trace = false;              ///< keep every task's times in the timeline
  std::function<void(const StepReport&)> on_step;
  EventLog* events = nullptr;  ///< for pruning; set on every rank or on none
  /// Lets a test tamper with the machinery before the first step.
  std::function<void(StepTasks&, Executor&)> inspect;
};

/// Runs a model over a source's batches by a schedule. A schedule with a backward pass trains.
/// All ranks make the same calls in the same order. Flush it before any other collective call: a
/// rank that has started an exchange may block in NCCL until the others start it too.
class Pipeline {
 public:
  Pipeline(Model& model, BatchSource& source, PipelineOptions options);
  ~Pipeline();

  /// Issues the next batch, and reports the one before it, so that the device never runs dry.
  /// Returns false, with everything reported, if no batch is left.
  /// Throws Error on all ranks, naming the step, if a training loss is not finite.
  bool step();

  /// Finishes and reports every issued batch. The model may then be saved or evaluated.
  void flush();

  /// Flushes, and forgets all work on later batches but the raw batches themselves, so that the
  /// caller may change the model. The next step() attaches again.
  void detach();
  void attach();

  /// Raises this rank's contribution to StepReport::signal for the next batch issued (0 to 3).
  void signal(int level);

  const Timeline& timeline() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace sparsedist
