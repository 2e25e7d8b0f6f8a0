#pragma once

// What the benchmarks of a training step share. Each takes `JOB.yaml [KEY=VALUE]...`.

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "io/data/data.hpp"
#include "io/job/job.hpp"
#include "lib/kernels/runtime.hpp"
#include "lib/models/models.hpp"
#include "lib/pipeline/pipeline.hpp"
#include "lib/planner/planner.hpp"
#include "mpi/collectives.hpp"
#include "tests/benchmarks/timing.hpp"

namespace sparsedist::benchmarks {

struct PreparedJob {
  PreparedJob(World& ranks, const std::vector<std::string>& arguments)
      : world(ranks), job(load_job(arguments.at(0), std::span(arguments).subspan(1))) {
    std::string folder = fmt::format("sparsedist-benchmark-{}", getpid());
    broadcast(world, folder);
    cache = std::filesystem::absolute(folder);
    data = open_data(world, job.data, {.default_cache = cache});
  }
  ~PreparedJob() {
    std::error_code ignored;
    if (world.is_root()) std::filesystem::remove_all(cache, ignored);
  }

  std::unique_ptr<Model> model(Transport& transport) const {
    Graph graph = trace_model(job.model, data.schema, job.tables);
    ShardingPlan plan =
        plan_sharding({graph, {job.train.batch, job.train.precision, job.optimizers}},
                      Cluster::uniform(world.size()));
    return std::make_unique<Model>(
        world, transport, std::move(graph), std::move(plan),
        ModelOptions{job.train.seed, job.train.precision, job.optimizers});
  }

  /// As many epochs as anyone will ask for.
  std::unique_ptr<BatchSource> batches() const {
    return training_batches(data, {job.train.batch, job.train.seed, 0, 1 << 30});
  }

  World& world;
  Job job;
  KernelRuntime kernels{world.placement().threads};
  std::filesystem::path cache;
  Data data;
};

inline double seconds_per_step(World& world, Pipeline& pipeline, int steps) {
  return seconds_of(world,
                    [&] {
                      for (int step = 0; step < steps; ++step) pipeline.step();
                      pipeline.flush();
                    }) /
         steps;
}

inline double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

inline int run_benchmark(int argc, char** argv, void (*benchmark)(PreparedJob&)) {
  World world;
  try {
    if (argc < 2) throw InputError("usage: {} JOB.yaml [KEY=VALUE]...", argv[0]);
    PreparedJob prepared(world, {argv + 1, argv + argc});
    benchmark(prepared);
  } catch (const std::exception& error) {
    world.fail(error);
  }
  return 0;
}

}  // namespace sparsedist::benchmarks
