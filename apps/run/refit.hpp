#pragma once

// `train.refit`: a run with a holdout is only a trial, which finds the best length. A second run
// of that length, on all rows, then gives the model.

#include <optional>

#include "apps/run/start.hpp"
#include "io/results/run_folder.hpp"

namespace sparsedist {

/// All is collective. A kill between any two steps leaves a folder that --resume can finish.
class Refit {
 public:
  Refit(World& world, const Job& trial, const RunFolder& folder);

  /// Gives the trial its place back, since it is about to go on.
  void undo() const;
  /// Takes the length and the calibration from the trial.
  void follow(const Data& data, const ModelHeader& header);
  std::optional<Job> job_if_due() const;
  /// Makes the finished refit the folder's model.
  void install() const;

 private:
  World& world_;
  const Job& trial_;
  const RunFolder& folder_;
  std::int64_t steps_ = 0;
  std::string calibration_;
};

/// If the model is a refit, and the job names no other data to judge it by: its trial, which never
/// saw the holdout. Says so.
std::optional<Start> trial_to_judge(const World& world, const Start& model, const Job& job);

}  // namespace sparsedist
