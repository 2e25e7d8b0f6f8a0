#pragma once

#include "apps/run/progress.hpp"
#include "apps/run/run_recorder.hpp"
#include "apps/run/stopping.hpp"

namespace sparsedist {

/// The training loop: steps the pipeline, and pauses it to evaluate, save or stop.
class Trainer {
 public:
  Trainer(Run& run, RunRecorder& recorder);

  /// Returns `done` or `stopped`.
  Status run();

 private:
  /// What a rank asks of all, through Pipeline::signal. The largest wins.
  enum Request { carry_on, save_now, stop_now };

  Status train();
  Status finish(Status status);
  void on_step(const StepReport& report, double seconds);
  Request own_request() const;

  bool is_evaluation_due() const;
  bool is_save_due() const;
  /// Whether the job wants a model at all.
  bool saves_models() const;
  /// Returns whether the model is the best so far, and must be saved.
  bool evaluate(bool is_last);
  void save();
  void announce() const;

  Run& run_;
  World& world_ = run_.session.world();
  const Job& job_ = run_.job;
  const Data& data_ = run_.data;
  RunRecorder& recorder_;

  std::int64_t first_step_;
  std::int64_t end_step_;
  std::int64_t step_;  ///< how many have been issued
  Request agreed_ = carry_on;
  bool is_out_of_patience_ = is_out_of_patience(job_, run_.header);
  std::optional<bool> trails_popular_;  ///< in every evaluation so far
  double last_save_ = 0;

  TimeLimit limit_;
  Progress progress_;
};

}  // namespace sparsedist
