#pragma once

#include <string>
#include <vector>

#include "apps/run/session.hpp"
#include "io/model/header.hpp"
#include "lib/pipeline/pipeline.hpp"

namespace sparsedist {

/// Names the samples of an evaluation. Only losses of one basis compare.
std::string basis_of(std::int64_t samples, const std::string& eval_fingerprint);

/// Until a RunRecorder takes over, a failure leaves results that give its cause. Bad input leaves
/// none, and an earlier run's files are not touched.
void record_false_start(const Session& session, const RunFolder& folder);

/// Keeps a training run's history, and writes its files. While it lives, a job that fails still
/// leaves results. Its writing functions are collective, and need a flushed pipeline.
class RunRecorder {
 public:
  /// Unless it `resumes`, an earlier run's files stay whole until this run has one of its own, and
  /// then all go. Of `so_far`, the history and the best evaluation count.
  RunRecorder(Session& session, const RunFolder& folder, const Data& data, Model& model,
              ModelHeader so_far, bool resumes);
  ~RunRecorder();
  RunRecorder(const RunRecorder&) = delete;
  RunRecorder& operator=(const RunRecorder&) = delete;

  const RunFolder& folder() const { return folder_; }
  History& history() { return header_.history; }

  /// So that a step allocates nothing.
  void expect_steps(std::int64_t steps);
  void add_step(const StepReport& report, double seconds);

  /// Returns whether the model is now the run's best, by a loss over `samples` evaluation samples.
  bool judge(double logloss, std::int64_t samples);
  /// To model.h5, unless that holds a better model: then to last.h5.
  void save();
  std::optional<std::int64_t> best_step() const { return header_.best_step; }
  void write_results(const char* status, const Timeline& timeline);

 private:
  Record own_record(const Timeline& timeline) const;
  void write_results_file(const std::string& status);
  void record_failure(const std::string& message);
  void clear_earlier_run();

  Session& session_;
  World& world_;
  const RunFolder& folder_;
  Model& model_;
  ModelHeader header_;
  Record attributes_;
  std::vector<Record> ranks_;  ///< as last gathered
  std::string eval_fingerprint_;
  bool has_earlier_run_;  ///< only rank 0 knows
  bool is_lowest_of_history_ = false;

  // This rank's, in this launch.
  std::int64_t samples_ = 0;
  std::vector<double> losses_;
  std::vector<double> step_seconds_;
};

}  // namespace sparsedist
