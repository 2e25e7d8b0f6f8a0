#pragma once

// When the time makes a run save or stop.

#include <optional>

#include "io/job/scalars.hpp"

namespace sparsedist {

/// Seconds since this process began.
double elapsed_seconds();

/// The sooner of `train.time_limit` and the Slurm job's end, less the time needed to get out.
class TimeLimit {
 public:
  /// Until a save has been timed, its cost is guessed from `state_bytes`.
  TimeLimit(std::optional<Duration> limit, double state_bytes);

  void note_step(double seconds);
  void note_evaluation(double seconds);
  void note_save(double seconds);

  bool is_near() const;
  /// Between saves that nobody asked for, so that they take under 2% of the run.
  double save_period() const;

 private:
  double end_;  ///< in elapsed_seconds()
  double guessed_save_;
  double step_ = 0;
  double evaluation_ = 0;
  double save_ = 0;
};

}  // namespace sparsedist
