#include "apps/run/timed_run.hpp"

#include <malloc.h>

#include <algorithm>
#include <fstream>

#include "apps/run/job_plan.hpp"
#include "apps/run/stopping.hpp"
#include "io/results/results.hpp"
#include "lib/pipeline/pipeline.hpp"

namespace sparsedist {
namespace {

/// So that a run is not charged with what an earlier one used.
void reset_peak_memory() {
  malloc_trim(0);
  std::ofstream("/proc/self/clear_refs") << 5;
}

}  // namespace

Record timed_run(Session& session, const Job& job, const Data& data, int warmup, int steps) {
  World& world = session.world();
  reset_peak_memory();
  Graph graph = trace_job(job, data);
  ShardingPlan plan = plan_for(job, workload_of(job, graph, job.optimizers), Cluster::of(world));
  Model model(world, session.transport(), std::move(graph), std::move(plan),
              {job.train.seed, job.train.precision, job.optimizers});

  // More batches than are trained on, so that the last timed steps work ahead like any others.
  const int spare = std::ranges::max(job.pipeline.schedule, {}, &ScheduleRow::batch).batch;
  const auto batches =
      training_batches(data, {job.train.batch, job.train.seed, 0, warmup + steps + spare});
  std::int64_t samples = 0;
  std::vector<double> losses;
  std::vector<double> step_seconds;
  double last_end = 0;
  const auto on_step = [&](const StepReport& report) {
    if (report.step < warmup) return;
    const double now = elapsed_seconds();
    step_seconds.push_back(now - std::exchange(last_end, now));
    samples += report.batch.samples;
    losses.push_back(report.local_loss);
  };
  // A stale schedule is measured as a long run would spend most of its time: stale.
  Pipeline pipeline(model, *batches,
                    {.schedule = job.pipeline.schedule, .stale_after = 0, .on_step = on_step});
  for (int step = 0; step < warmup; ++step) pipeline.step();
  pipeline.flush();
  const Timeline before = pipeline.timeline();
  world.barrier();

  const double begin = last_end = elapsed_seconds();
  for (int step = 0; step < steps; ++step) pipeline.step();
  pipeline.flush();
  const double seconds = elapsed_seconds() - begin;

  Record record = rank_record(world);
  record["seconds"] = seconds;
  record["samples"] = samples;
  record["loss"] = losses;
  record["step_seconds"] = step_seconds;
  add_phases(record, pipeline.timeline(), before);
  return record;
}

}  // namespace sparsedist
