// How much of a slow link's delay each schedule hides. Run it on two ranks, with a core for each.

#include "tests/benchmarks/prepared_job.hpp"
#include "tests/support/slow_link_transport.hpp"

namespace sparsedist::benchmarks {
namespace {

constexpr int warm_up_steps = 6;
constexpr int timed_steps = 60;

/// Seconds a step; waits are the mean over the ranks.
struct Waits {
  double step = 0;
  double ids = 0;
  double embeddings = 0;
  double all_reduce = 0;
  double bytes = 0;

  double but_all_reduce() const { return ids + embeddings; }
};

Waits measure(PreparedJob& prepared, Transport& transport, std::string_view schedule) {
  World& world = prepared.world;
  const auto model = prepared.model(transport);
  const auto source = prepared.batches();
  Pipeline pipeline(*model, *source, {named_schedule(schedule), 0});
  seconds_per_step(world, pipeline, warm_up_steps);
  const Timeline before = pipeline.timeline();
  Waits waits{.step = seconds_per_step(world, pipeline, timed_steps)};

  const Timeline& after = pipeline.timeline();
  const double share = 1.0 / timed_steps / world.size();
  const auto exposed = [&](Phase phase) {
    return share * (after.exposed_seconds[phase] - before.exposed_seconds[phase]);
  };
  waits.ids = exposed(Phase::input_splits_dist) + exposed(Phase::input_data_dist);
  waits.embeddings = exposed(Phase::embedding_output_dist) + exposed(Phase::embedding_grad_dist);
  waits.all_reduce = exposed(Phase::dense_all_reduce);
  for (int phase = 0; phase < phase_count; ++phase) {
    waits.bytes += share * (after.bytes_sent.at(phase) - before.bytes_sent.at(phase));
  }
  return all_reduce(world, waits, [](Waits& sum, const Waits& other) {
    sum = {sum.step, sum.ids + other.ids, sum.embeddings + other.embeddings,
           sum.all_reduce + other.all_reduce, sum.bytes + other.bytes};
  });
}

void compare(PreparedJob& prepared) {
  World& world = prepared.world;
  if (world.size() < 2) throw InputError("this benchmark needs two ranks or more");

  // The link is as slow as makes base's five exchanges add three quarters to its step, on any
  // processor: half by their latency, and half by their bytes.
  measure(prepared, *make_transport(world), "base");  // a warm-up
  const Waits fast = measure(prepared, *make_transport(world), "base");
  const double added = 0.75 * fast.step;
  const SlowLinkTransport::Link link{added / 2 / 5, fast.bytes / (added / 2)};
  if (world.is_root()) {
    fmt::print(
        "link: {:.2f} ms and {:.0f} MB/s. Exposed waits, in ms a "
        "step:\n{:12}{:>8}{:>8}{:>12}{:>12}{:>9}{:>12}{:>27}\n",
        1e3 * link.latency_seconds, link.bytes_per_second / 1e6, "schedule", "step", "ids",
        "embeddings", "all-reduce", "waiting", "ids hidden", "all but all-reduce hidden");
  }

  Waits base;
  for (const std::string_view schedule : schedule_names()) {
    SlowLinkTransport slow(world, make_transport(world), link);
    const Waits waits = measure(prepared, slow, schedule);
    if (schedule == "base") base = waits;
    if (!world.is_root()) continue;
    fmt::print("{:12}{:8.2f}{:8.2f}{:12.2f}{:12.2f}{:8.0f}%{:11.0f}%{:26.0f}%\n", schedule,
               1e3 * waits.step, 1e3 * waits.ids, 1e3 * waits.embeddings, 1e3 * waits.all_reduce,
               100 * (waits.but_all_reduce() + waits.all_reduce) / waits.step,
               100 * (1 - waits.ids / base.ids),
               100 * (1 - waits.but_all_reduce() / base.but_all_reduce()));
  }
}

}  // namespace
}  // namespace sparsedist::benchmarks

int main(int argc, char** argv) {
  return sparsedist::benchmarks::run_benchmark(argc, argv, sparsedist::benchmarks::compare);
}
