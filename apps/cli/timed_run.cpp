#include "apps/cli/timed_run.hpp"

#include <malloc.h>

#include <algorithm>
#include <fstream>

#include "apps/run/run_recorder.hpp"
#include "apps/run/stopping.hpp"

namespace sparsedist {
namespace {

/// So that a run is not charged with what an earlier one used.
void reset_peak_memory() {
  malloc_trim(0);
  std::ofstream("/proc/self/clear_refs") << 5;
}

}  // namespace

Record timed_run(Session& session, Job job, const Data& data, int warmup, int steps) {
  reset_peak_memory();
  job.pipeline.stale_after = 0;  // as a long run would spend most of its time
  job.pipeline.trace = false;
  Run run(session, job, data);

  // More batches than are trained on, so that the last timed steps work ahead like any others.
  const int spare = std::ranges::max(job.pipeline.schedule, {}, &ScheduleRow::batch).batch;
  OwnSteps timed;
  run.begin_training(warmup + steps + spare, [&](const StepReport& report, double seconds) {
    if (report.step >= warmup) timed.add(report, seconds);
  });
  for (int step = 0; step < warmup; ++step) run.step();
  run.flush();
  const Timeline before = run.pipeline().timeline();
  session.world().barrier();

  const double begin = elapsed_seconds();
  for (int step = 0; step < steps; ++step) run.step();
  run.flush();
  const double seconds = elapsed_seconds() - begin;
  Record record = timed.record(session.world(), run.pipeline().timeline(), before);
  record["seconds"] = seconds;
  return record;
}

}  // namespace sparsedist
