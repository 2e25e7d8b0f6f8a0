// A whole training step against its matrix products alone, in alternating rounds.

#include <sys/resource.h>

#include <deque>

#include "lib/kernels/elementwise.hpp"
#include "lib/kernels/matmul.hpp"
#include "lib/kernels/parameters.hpp"
#include "tests/benchmarks/prepared_job.hpp"

namespace sparsedist::benchmarks {
namespace {

/// Each layer's three products on matrices of their own, with no bias, ReLU or other work between.
class BareProducts {
 public:
  BareProducts(const Graph& graph, std::int64_t samples, Precision precision) {
    for (const Node& node : graph.nodes) {
      if (node.parameters.empty() || graph.parameters[node.parameters[0]].shape.size() != 2)
        continue;
      const Node& input = graph.nodes[node.inputs[0]];
      const Matrix x = matrix(samples, input.width, precision);
      const Matrix w = matrix(node.width, input.width, precision);
      const Matrix y = matrix(samples, node.width, precision);
      add({{x}, transposed(w), {y}});
      add({transposed(y), {x}, {matrix(node.width, input.width, Precision::fp32)}});
      if (input.action != "hand_over") add({{y}, {w}, {matrix(samples, input.width, precision)}});
    }
  }

  void run(World& world) {
    for (const Product& product : products_) multiplier_.multiply({}, product);
    world.wait([] { return is_idle({}); });
  }

  double flops() const { return flops_; }

 private:
  Matrix matrix(std::int64_t rows, int columns, Precision precision) {
    const Matrix wide{memory_.emplace_back(rows * columns).data(), rows, columns, columns};
    initialize({}, wide, {Initializer::Kind::uniform, 0.1F}, Random(memory_.size(), "benchmark"));
    if (precision == Precision::fp32) return wide;
    const Matrix narrow{memory_.emplace_back(rows * columns).data(), rows, columns, columns,
                        precision};
    assign({}, {narrow}, wide);
    return narrow;
  }

  void add(const Product& product) {
    products_.push_back(product);
    flops_ += 2.0 * product.a.rows * product.a.columns * product.c.columns;
  }

  std::deque<DeviceBuffer<float>> memory_;
  std::vector<Product> products_;
  Multiplier multiplier_;
  double flops_ = 0;
};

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
  products.run(world);

  const Timeline before = pipeline.timeline();
  std::vector<double> whole;
  std::vector<double> bare;
  for (int round = 0; round < rounds; ++round) {
    whole.push_back(seconds_per_step(world, pipeline, steps));
    bare.push_back(seconds_of(world,
                              [&] {
                                for (int step = 0; step < steps; ++step) products.run(world);
                              }) /
                   steps);
  }
  if (!world.is_root()) return;
  print_phases(before, pipeline.timeline(), rounds * steps);
  fmt::print(
      "{} rank(s) x {} thread(s): step {:.2f} ms ({:.0f} samples/s); products alone {:.2f} ms "
      "({:.0f} GFLOP/s a rank); ratio {:.2f}\n",
      world.size(), world.placement().threads, 1e3 * median(whole), batch / median(whole),
      1e3 * median(bare), products.flops() / median(bare) / 1e9, median(bare) / median(whole));
}

}  // namespace
}  // namespace sparsedist::benchmarks

int main(int argc, char** argv) {
  return sparsedist::benchmarks::run_benchmark(argc, argv, sparsedist::benchmarks::compare);
}
