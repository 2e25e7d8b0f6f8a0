// What conversion and loading cost. Run it where jobs/ is. Scratch files go to the temporary
// folder.

#include <benchmark/benchmark.h>
#include <fmt/format.h>
#include <sys/resource.h>

#include <ctime>
#include <fstream>
#include <thread>

#include "io/data/data.hpp"
#include "io/data/recipe.hpp"
#include "io/job/job.hpp"
#include "tests/io/shared_folder.hpp"

namespace sparsedist {
namespace {

World* benchmark_world = nullptr;

/// With gaps and digits much like those of the published logs: about 240 bytes a line.
void write_criteo_like(const std::string& path, std::int64_t megabytes) {
  std::mt19937 random(0);
  std::string lines;
  while (lines.size() < 1'000'000) {
    lines += random() % 4 ? '0' : '1';
    for (int column = 0; column < 39; ++column) {
      lines += '\t';
      if (column % 3 == 0 && random() % 2) continue;
      lines +=
          column < 13 ? fmt::to_string(random() % (4 << column)) : fmt::format("{:08x}", random());
    }
    lines += '\n';
  }
  std::ofstream file(path);
  for (std::int64_t i = 0; i < megabytes; ++i) file << lines;
}

void convert_criteo(benchmark::State& state) {
  const SharedFolder folder;
  DataSpec spec{.format = DataFormat::criteo, .train = {{folder / "day_0"}}};
  for (const auto& name : numbered_columns("I", 13)) spec.dense.push_back({name});
  for (const auto& name : numbered_columns("C", 26))
    spec.features.push_back({name, name, IdKind::hex});
  write_criteo_like(spec.train[0].path, state.range(0));
  while (state.KeepRunning()) convert_data(test_world(), spec, folder / "day_0.h5");

  state.SetBytesProcessed(state.iterations() * std::filesystem::file_size(spec.train[0].path));
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  state.counters["peak_MiB"] = usage.ru_maxrss / 1024.0;
}
BENCHMARK(convert_criteo)
    ->ArgName("MB")
    ->Arg(30)
    ->Arg(300)
    ->Iterations(1)
    ->Unit(benchmark::kMillisecond);

double process_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

/// Shuffled epochs at a GPU's batch, taken as fast as they come: the wall time and the processor
/// time of a sample.
void load(benchmark::State& state, const char* job_file) {
  constexpr std::int64_t batch_size = 8192, epochs = 8;
  const SharedFolder folder;
  const Job job = load_job(std::filesystem::path("jobs") / job_file);
  Data data = open_data(test_world(), job.data, {.default_cache = folder / "cache"});
  data.loader.count = static_cast<int>(state.range(0));
  const std::int64_t steps = epochs * steps_per_epoch(data.train_samples, batch_size);
  const double samples = 1.0 * epochs * data.train_samples;
  Batch batch;
  const double began = process_seconds();
  while (state.KeepRunning()) {
    const auto source = training_batches(data, {batch_size, 0, 0, steps});
    for (std::int64_t step = 0; step < steps; ++step) {
      while (!source->try_take(batch)) std::this_thread::sleep_for(std::chrono::microseconds(300));
    }
  }
  using Counter = benchmark::Counter;
  state.counters["wall"] = {samples, Counter::kIsRate | Counter::kInvert};
  state.counters["processor_ns"] = 1e9 * (process_seconds() - began) / samples;
}

constexpr auto for_each_thread_count = [](auto* runs) {
  const int most = std::min(most_loader_threads, local_placement().node_cores);
  for (int threads = 1; threads <= most; threads *= 2) runs->Arg(threads);
  runs->ArgName("threads")->Iterations(1)->UseRealTime()->Unit(benchmark::kMillisecond);
};
BENCHMARK_CAPTURE(load, kaggle, "bench-kaggle.yaml")->Apply(for_each_thread_count);
BENCHMARK_CAPTURE(load, multihot, "bench-multihot.yaml")->Apply(for_each_thread_count);

}  // namespace

World& test_world() { return *benchmark_world; }

}  // namespace sparsedist

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  sparsedist::World world;
  sparsedist::benchmark_world = &world;
  benchmark::RunSpecifiedBenchmarks();
}
