#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "lib/executor/phase.hpp"

namespace sparsedist {

/// In a job file: `{phase: input_data_dist, batch: 1, lane: ids}`.
struct ScheduleRow {
  Phase phase;
  int batch = 0;  ///< how far ahead of the batch being trained
  std::string lane = "compute";
  bool stale = false;  ///< this lookup may read tables that lack earlier batches' updates
  std::string place;   ///< "job.yaml:12", for error messages
};

/// What one turn of a pipeline issues, in order.
using Schedule = std::vector<ScheduleRow>;

/// The schedules that `pipeline.schedule` can name.
std::vector<std::string_view> schedule_names();
Schedule named_schedule(std::string_view name);

/// The forward half of a step, for evaluation and prediction.
Schedule evaluation_schedule();

/// Throws InputError, naming the row, unless the schedule trains correctly.
void check_training_schedule(const Schedule& schedule);
/// Likewise for a schedule that ends with the forward pass.
void check_evaluation_schedule(const Schedule& schedule);

/// Null if the schedule lacks the phase.
const ScheduleRow* find_row(const Schedule& schedule, Phase phase);

/// Adds the rows that may be left out, load_batch and dense_all_reduce, each on a lane of its own
/// just before the row that needs it.
Schedule with_implied_rows(Schedule schedule);

/// The same rows, with a stale lookup and what follows from it moved behind the update.
Schedule without_staleness(Schedule schedule);

/// A small chart of phases against batches.
std::string chart(const Schedule& schedule);

}  // namespace sparsedist
