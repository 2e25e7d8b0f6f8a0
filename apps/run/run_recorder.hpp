#pragma once

#include <string>
#include <vector>

#include "apps/run/run.hpp"

namespace sparsedist {

/// Names the samples of an evaluation. Only values of one basis compare.
std::string basis_of(std::int64_t samples, const std::string& eval_fingerprint);

/// What `train.best_by` names.
Criterion criterion_of(const Job& job);
/// Whether the job has gone `train.patience` evaluations without a better one.
bool is_out_of_patience(const Job& job, const ModelHeader& header);

/// Until a RunRecorder takes over, a failure leaves results that give its cause. Bad input leaves
/// none, and an earlier run's files are not touched.
void record_false_start(const Session& session, const Job& job, const RunFolder& folder);

/// One rank's steps in one launch.
struct OwnSteps {
  void add(const StepReport& report, double step_seconds);
  /// With the time that each phase has taken since `before`.
  Record record(const World& world, const Timeline& now, const Timeline& before = {}) const;

  std::int64_t samples = 0;
  std::vector<double> losses, seconds;
};

/// Keeps a training run's history, and writes its files. While it lives, a job that fails still
/// leaves results. Its writing functions are collective, and need a flushed pipeline.
class RunRecorder {
 public:
  /// Unless it `resumes`, an earlier run's files stay whole until this run has one of its own, and
  /// then all go.
  RunRecorder(Run& run, const RunFolder& folder, bool resumes);
  ~RunRecorder();
  RunRecorder(const RunRecorder&) = delete;
  RunRecorder& operator=(const RunRecorder&) = delete;

  const RunFolder& folder() const { return folder_; }
  History& history() { return header_.history; }

  OwnSteps& own_steps() { return own_; }

  /// Returns whether the model is now the run's best.
  bool judge(const Evaluation& evaluation);
  /// To model.h5, unless that holds a better model: then to last.h5.
  void save();
  std::optional<std::int64_t> best_step() const { return header_.best_step; }
  void write_results(const char* status, const Timeline& timeline);

 private:
  void follow_criterion();
  void write_results_file(const std::string& status);
  void record_failure(const std::string& message);
  void clear_earlier_run();

  Run& run_;
  World& world_ = run_.session.world();
  const RunFolder& folder_;
  ModelHeader& header_ = run_.header;
  Criterion criterion_ = criterion_of(run_.job);
  Record attributes_;
  std::vector<Record> ranks_;  ///< as last gathered
  bool has_earlier_run_;       ///< only rank 0 knows
  bool is_best_of_history_ = false;

  OwnSteps own_;
};

}  // namespace sparsedist
