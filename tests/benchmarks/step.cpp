// A whole training step against its limit, in alternating rounds. The limit is its matrix products
// alone plus its table traffic alone, with everything else free.

#include <sys/resource.h>

#include "tests/benchmarks/bare_products.hpp"
#include "tests/benchmarks/bare_tables.hpp"
#include "tests/benchmarks/prepared_job.hpp"

namespace sparsedist::benchmarks {
namespace {

void print_phases(const Timeline& before, const Timeline& after, int steps) {
  fmt::print("{:24}{:>10}{:>12}   (rank 0, ms a step)\n", "phase", "running", "exposed");
  for (int index = 0; index < phase_count; ++index) {
    const auto phase = static_cast<Phase>(index);
    fmt::print("{:24}{:10.2f}{:12.2f}\n", name_of(phase),
               1e3 * (after.seconds[phase] - before.seconds[phase]) / steps,
               1e3 * (after.exposed_seconds[phase] - before.exposed_seconds[phase]) / steps);
  }
}

/// Each rank's peak so far, against 1.2 times its tables and their state plus 300 MB.
void print_memory(World& world, const Model& model) {
  double tables = 0;
  for (std::size_t table = 0; table < model.plan().size(); ++table) {
    for (const Shard& shard : model.plan()[table].shards) {
      tables += shard.rank == world.rank() ? model.bytes_of(model.graph().tables[table], shard) : 0;
    }
  }
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  for (const auto& [peak, held] : gather(world, std::pair(1024.0 * usage.ru_maxrss, tables))) {
    fmt::print(
        "peak host memory {:.0f} MB with {:.0f} MB of tables: {:.2f} of 1.2 x tables + 300 MB\n",
        peak / 1e6, held / 1e6, peak / (1.2 * held + 300e6));
  }
}

void compare(PreparedJob& prepared) {
  constexpr int rounds = 7;
  constexpr double seconds_per_round = 0.5;
  World& world = prepared.world;
  const std::int64_t batch = prepared.job.train.batch;
  const auto transport = make_transport(world);
  const auto model = prepared.model(*transport);
  const auto source = prepared.batches();
  Pipeline pipeline(*model, *source,
                    {prepared.job.pipeline.schedule, prepared.job.pipeline.stale_after});

  seconds_per_step(world, pipeline, 4);
  int steps =
      std::max(2, static_cast<int>(seconds_per_round / seconds_per_step(world, pipeline, 2)));
  broadcast(world, steps);
  print_memory(world, *model);
  BareProducts products(model->graph(), share_begin(batch, 1, world.size()),
                        prepared.job.train.precision);
  BareTables tables(world, model->graph(), *prepared.batches(), prepared.job);

  const auto seconds_per_run = [&](auto& bare) {
    bare.run(world);
    return seconds_of(world,
                      [&] {
                        for (int step = 0; step < steps; ++step) bare.run(world);
                      }) /
           steps;
  };
  const Timeline before = pipeline.timeline();
  std::vector<double> whole, products_alone, tables_alone;
  for (int round = 0; round < rounds; ++round) {
    whole.push_back(seconds_per_step(world, pipeline, steps));
    products_alone.push_back(seconds_per_run(products));
    tables_alone.push_back(seconds_per_run(tables));
  }
  if (!world.is_root()) return;

  print_phases(before, pipeline.timeline(), rounds * steps);
  const double step = median(whole);
  fmt::print("{} rank(s) x {} thread(s): step {:.2f} ms, {:.0f} samples/s\n", world.size(),
             world.placement().threads, 1e3 * step, batch / step);
  fmt::print(
      "products alone {:.2f} ms ({:.0f} GFLOP/s a rank), {:.0f}% of the step; tables alone {:.2f} "
      "ms; "
      "the step reaches {:.0f}% of the limit\n",
      1e3 * median(products_alone), products.flops() / median(products_alone) / 1e9,
      100 * median(products_alone) / step, 1e3 * median(tables_alone),
      100 * (median(products_alone) + median(tables_alone)) / step);
}

}  // namespace
}  // namespace sparsedist::benchmarks

int main(int argc, char** argv) {
  return sparsedist::benchmarks::run_benchmark(argc, argv, sparsedist::benchmarks::compare);
}
