#include "io/results/bench.hpp"

#include <malloc.h>

#include <algorithm>
#include <fstream>

#include "apps/cli/commands.hpp"
#include "apps/cli/variations.hpp"
#include "apps/run/console.hpp"
#include "apps/run/outputs.hpp"
#include "apps/run/run_recorder.hpp"
#include "apps/run/stopping.hpp"
#include "lib/models/models.hpp"
#include "mpi/run_on_ranks.hpp"

namespace sparsedist {
namespace {

/// So that a run is not charged with what an earlier one used.
void reset_peak_memory() {
  malloc_trim(0);
  std::ofstream("/proc/self/clear_refs") << 5;
}

/// This rank's measurements, of the timed steps alone but for the peak memory.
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

class Bench {
 public:
  Bench(World& world, const BenchOptions& options)
      : world_(world), options_(options), variations_(options.vary) {
    for (const auto& values : variations_.combinations) rows_.push_back({values});
    jobs_.resize(rows_.size());
    data_.resize(rows_.size());
  }

  void run() {
    for_each_live_row([&](std::size_t row) { read_job(row); });
    const Job& first = jobs_[first_live_row()];
    const RunFolder folder(world_, out_folder());
    Session session(world_, first);
    session.table_folder = folder.path() / "tables";
    for_each_live_row([&](std::size_t row) {
      data_[row] = open_data(world_, jobs_[row].data, {.default_cache = folder.cache()});
    });
    warn(world_, data_[first_live_row()].warnings);

    // Interleaved, so that a machine that drifts in speed treats every row alike.
    for (int repeat = 1; repeat <= options_.repeats; ++repeat) {
      say(world_, fmt::format("repeat {} of {}", repeat, options_.repeats));
      for_each_live_row([&](std::size_t row) {
        rows_[row].runs.push_back(run_on_ranks(world_, [&] {
          return timed_run(session, jobs_[row], data_[row], options_.warmup, options_.steps);
        }));
      });
      first_live_row();
    }
    if (world_.is_root()) report(session, folder.path() / "bench.h5");
  }

 private:
  /// An error that all ranks share ends only its row.
  template <class Work>
  void for_each_live_row(const Work& work) {
    for (std::size_t row = 0; row < rows_.size(); ++row) {
      if (!rows_[row].error.empty()) continue;
      try {
        run_on_ranks(world_, [&] { work(row); });
      } catch (const Error& error) {
        rows_[row].error = error.what();
        rows_[row].runs.clear();
        is_input_to_blame_ &= error.status() == Status::bad_input;
      }
    }
  }

  /// Ends the command if there is none.
  std::size_t first_live_row() const {
    const auto live = std::ranges::find(rows_, "", &BenchRow::error);
    if (live != rows_.end()) return live - rows_.begin();
    const std::string message =
        (rows_.size() > 1 ? "no combination can run; the first: " : "") + rows_[0].error;
    if (is_input_to_blame_) throw InputError("{}", message);
    throw Error("{}", message);
  }

  void read_job(std::size_t row) {
    std::vector<std::string> settings = options_.settings;
    for (std::size_t k = 0; k < variations_.keys.size(); ++k) {
      settings.push_back(variations_.keys[k] + '=' + rows_[row].values[k]);
    }
    jobs_[row] = load_job(options_.job, settings);
    rows_[row].job = to_yaml(jobs_[row].as_run);
    trace_model(jobs_[row].model, declared_schema(jobs_[row].data), jobs_[row].tables);
  }

  std::filesystem::path out_folder() const {
    if (!options_.out.empty()) return options_.out;
    return default_run_folder(options_.job).concat("-bench");
  }

  /// The varied keys, or a row's values for them, in columns.
  std::string aligned(const std::vector<std::string>& cells) const {
    std::string line;
    for (std::size_t k = 0; k < cells.size(); ++k) {
      std::size_t width = variations_.keys[k].size();
      for (const BenchRow& row : rows_) width = std::max(width, row.values[k].size());
      line += fmt::format("{:<{}}  ", cells[k], width);
    }
    return line;
  }

  void print_table() const {
    say(world_, fmt::format("\n{}{:>10} {:>7} {:>10} {:>9} {:>11} {:>12} {:>13}",
                            aligned(variations_.keys), "samples/s", "spread", "median ms", "p99 ms",
                            "waiting ms", "peak memory", "slowest rank"));
    for (const BenchRow& row : rows_) {
      if (!row.error.empty()) {
        say(world_, fmt::format("{}not run: {}", aligned(row.values), row.error));
        continue;
      }
      const BenchSummary all = summarize(row);
      const double spread = all.most_samples_per_second - all.least_samples_per_second;
      say(world_, fmt::format("{}{:>10.0f} {:>6.1f}% {:>10.2f} {:>9.2f} {:>11.2f} {:>12} {:>13}",
                              aligned(row.values), all.samples_per_second,
                              100 * spread / all.samples_per_second, 1e3 * all.median_step_seconds,
                              1e3 * all.p99_step_seconds, 1e3 * all.exposed_seconds,
                              format_bytes(all.peak_memory_bytes), all.slowest_rank));
    }
  }

  void report(const Session& session, const std::filesystem::path& path) const {
    print_table();
    Record attributes = session.attributes("bench");
    attributes["warmup"] = std::int64_t{options_.warmup};
    attributes["steps"] = std::int64_t{options_.steps};
    attributes["repeats"] = std::int64_t{options_.repeats};
    keep_earlier_results(world_, path);
    write_bench(path, attributes, variations_.keys, rows_);
    say(world_, fmt::format("\nresults: {}", path.string()));
  }

  World& world_;
  const BenchOptions& options_;
  Variations variations_;
  std::vector<BenchRow> rows_;
  std::vector<Job> jobs_;
  std::vector<Data> data_;
  bool is_input_to_blame_ = true;
};

}  // namespace

Status bench_command(World& world, const BenchOptions& options) {
  Bench(world, options).run();
  return Status::done;
}

}  // namespace sparsedist
