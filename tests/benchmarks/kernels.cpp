// Usage: bench_kernels JOB.yaml [KEY=VALUE]...
//
// Times each part of a step alone, on one rank, beside the time that its bytes or its arithmetic
// need. Those come from this device's rates for a large copy and a large product, in the same run.

#include <unordered_set>

#include "lib/dense/call.hpp"
#include "lib/kernels/parameters.hpp"
#include "lib/pipeline/step_tasks.hpp"
#include "tests/benchmarks/prepared_job.hpp"

namespace sparsedist::benchmarks {
namespace {

struct Demand {
  double bytes = 0;
  double flops = 0;
};

class Stopwatch {
 public:
  Stopwatch(World& world, Precision precision) : world_(world) {
    DeviceBuffer<std::byte> memory(std::int64_t{1} << 29);
    const std::size_t half = memory.bytes() / 2;
    zero_bytes(stream(), memory.data(), memory.bytes());
    bytes_a_second_ = memory.bytes() / seconds([&] {
                        copy_bytes(stream(), memory.data(), memory.data() + half, half);
                      });

    const int side = device_is_host() ? 1024 : 4096;
    const auto square = [&](std::byte* data) { return Matrix{data, side, side, side, precision}; };
    const Matrix factor = square(memory.data());
    DeviceBuffer<float> values(side * side);
    const Matrix random{values.data(), side, side, side};  // a GPU multiplies zeros faster
    initialize(stream(), random, {Initializer::Kind::uniform, 1}, {});
    assign(stream(), {factor}, random);
    Multiplier multiplier;
    const Product product{{factor}, transposed(factor), {square(memory.data() + half)}};
    flops_a_second_ =
        2.0 * side * side * side / seconds([&] { multiplier.multiply(stream(), product); });

    fmt::print("a copy moves {:.0f} GB/s, and a product in {} does {:.0f} GFLOP/s\n\n",
               bytes_a_second_ / 1e9, name_of(precision), flops_a_second_ / 1e9);
    fmt::print("{:<44} {:>9} {:>9} {:>10} {:>10} {:>6}\n", "", "MB", "GFLOP", "takes, us",
               "needs, us", "ratio");
  }

  Stream stream() const { return stream_.get(); }

  void report(const std::string& name, Demand demand, const std::function<void()>& work) {
    const double taken = seconds(work);
    const double needed = std::max(demand.bytes / bytes_a_second_, demand.flops / flops_a_second_);
    print(name, demand, taken, needed);
    all_ = {all_.bytes + demand.bytes, all_.flops + demand.flops};
    all_taken_ += taken;
    all_needed_ += needed;
  }

  void report_sum() const { print("all, with nothing overlapped", all_, all_taken_, all_needed_); }

 private:
  /// Launches queue up behind each other, so the host's share of their cost is mostly hidden.
  double seconds(const std::function<void()>& work) {
    const int repeats = device_is_host() ? 2 : 20;
    Event begin, end;
    work();
    begin.record(stream());
    for (int i = 0; i < repeats; ++i) work();
    end.record(stream());
    world_.wait([&] { return end.reached(); });
    return end.seconds_since(begin) / repeats;
  }

  static void print(const std::string& name, Demand demand, double taken, double needed) {
    fmt::print("{:<44.44} {:>9.1f} {:>9.2f} {:>10.1f} {:>10.1f} {:>6.1f}\n", name,
               demand.bytes / 1e6, demand.flops / 1e9, taken * 1e6, needed * 1e6, taken / needed);
  }

  World& world_;
  OwnedStream stream_;
  double bytes_a_second_ = 0, flops_a_second_ = 0;
  Demand all_;
  double all_taken_ = 0, all_needed_ = 0;
};

/// What one batch asks of the tables, in bytes.
struct TableTraffic {
  TableTraffic(const Graph& graph, const Batch& batch, const Job& job) {
    for (std::size_t f = 0; f < graph.schema.features.size(); ++f) {
      const TableSpec& table =
          *std::ranges::find(graph.tables, graph.schema.features[f].table, &TableSpec::name);
      std::unordered_set<std::uint64_t> distinct;
      for (auto i = batch.offsets[f * batch.samples]; i < batch.offsets[(f + 1) * batch.samples];
           ++i)
        distinct.insert(batch.id(i) % table.rows);
      rows += 4.0 * distinct.size() * table.dim;
      state += 4.0 * distinct.size() * state_floats(job.optimizers.tables.type, table.dim);
      vectors += 1.0 * batch.samples * table.dim * element_bytes(job.train.precision);
      if (table.prune) utilities += 8.0 * table.rows;
    }
    ids = 4.0 * batch.offsets[batch.offsets.size() - 1];
  }

  double ids = 0, rows = 0, state = 0, vectors = 0, utilities = 0;
};

Demand demand_of(const Graph& graph, const Node& node, double samples, Precision precision,
                 int passes) {
  double cells = node.width * samples, weights = 0;
  for (const int input : node.inputs) cells += passes * graph.nodes[input].width * samples;
  for (const int parameter : node.parameters) weights += graph.parameters[parameter].size();
  return {(cells + passes * weights) * element_bytes(precision), 2 * passes * weights * samples};
}

void time_dense_passes(Stopwatch& watch, Frame& frame, Precision precision) {
  const Workspace& workspace = frame.workspace();
  for (int index = 0; index < std::ssize(frame.graph().nodes); ++index) {
    const Node& node = frame.graph().nodes[index];
    if (node.kind != ValueKind::dense || node.is_early() || node.is_lookup()) continue;
    const auto report = [&](const char* pass, int passes, const std::function<void()>& work) {
      watch.report(fmt::format("{} ({}), {}", node.name, node.label(), pass),
                   demand_of(frame.graph(), node, frame.batch().samples(), precision, passes),
                   work);
    };
    if (node.op->traits.joins_inputs) continue;  // its inputs are mostly in place
    report("forward", 1, [&] { frame.forward(watch.stream(), index); });
    if (workspace.buffers.nodes[index].has_gradient)
      report("backward", 2, [&] { frame.backward(watch.stream(), index); });
  }
}

void time_kernels(PreparedJob& prepared) {
  if (prepared.world.size() > 1) throw InputError("bench_kernels runs on one rank");
  const Job& job = prepared.job;
  const auto transport = make_transport(prepared.world);
  const auto model = prepared.model(*transport);
  const auto batches = prepared.batches();
  StepTasks* tasks = nullptr;
  Pipeline pipeline(*model, *batches,
                    {.schedule = named_schedule("base"),
                     .inspect = [&](StepTasks& all, Executor&) { tasks = &all; }});
  pipeline.step();
  pipeline.flush();

  // The step's buffers still hold its batch, so each task can run again.
  Context& context = tasks->context(0);
  LookupExchange& exchange = context.exchanges.front();
  const TableTraffic table(model->graph(), context.batch, job);
  Stopwatch watch(prepared.world, job.train.precision);
  const auto rerun = [&](const Task& task) { return [&] { task.start(0, watch.stream()); }; };
  double weights = 0;
  for (const Parameter& parameter : model->graph().parameters) weights += 4.0 * parameter.size();

  watch.report("routing", {2 * table.ids + 3.0 * context.batch.offsets.bytes()},
               [&] { exchange.route(watch.stream()); });
  watch.report("lookup", {table.ids + table.rows + table.vectors},
               rerun(tasks->of(Phase::embedding_lookup)[0]));
  watch.report("combine", {2 * table.vectors}, [&] { exchange.combine(watch.stream()); });
  watch.report("spread", {2 * table.vectors}, [&] { exchange.spread(watch.stream()); });
  watch.report("sort, in three passes", {15 * table.ids},
               rerun(tasks->of(Phase::embedding_backward)[0]));
  const std::vector<Task>& updates = tasks->of(Phase::embedding_update);
  watch.report("update of the tables", {2 * (table.ids + table.rows + table.state) + table.vectors},
               rerun(updates[0]));
  if (table.utilities > 0)
    watch.report("pruning", {3 * table.ids + table.utilities}, rerun(updates.back()));
  watch.report("dense optimiser", {weights * (4 + 2 * state_floats(job.optimizers.dense.type, 1))},
               rerun(tasks->of(Phase::dense_optimizer_step)[0]));
  time_dense_passes(watch, context.frame, job.train.precision);
  watch.report_sum();
}

}  // namespace
}  // namespace sparsedist::benchmarks

int main(int argc, char** argv) {
  return sparsedist::benchmarks::run_benchmark(argc, argv, sparsedist::benchmarks::time_kernels);
}
