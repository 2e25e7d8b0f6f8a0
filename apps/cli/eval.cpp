#include "apps/cli/commands.hpp"
#include "apps/run/console.hpp"
#include "apps/run/outputs.hpp"
#include "apps/run/refit.hpp"
#include "apps/run/run.hpp"
#include "io/results/results.hpp"
#include "mpi/run_on_ranks.hpp"

namespace sparsedist {

Status eval_command(World& world, const EvalOptions& options) {
  Start start(Start::inference, options.model);
  if (auto trial = trial_to_judge(world, start, start.job_with(options.settings, options.data)))
    start = std::move(*trial);
  const ModelFile& file = *start.file;
  const Job job = start.job_with(options.settings, options.data);
  const RunFolder folder(
      world, options.out.empty() ? file.folder() / "eval" : std::filesystem::path(options.out));
  if (world.is_root() && exists(folder.results()) &&
      results_attribute(folder.results(), "command") != "eval") {
    throw InputError("{} holds an earlier run's results; choose another --out",
                     folder.path().string());
  }

  Session session(world, job, &folder);
  const auto cache =
      options.data.empty() ? cache_of_run(file.folder(), folder.cache()) : folder.cache();
  const Data data = start.open_evaluation_data(session, job, cache);
  Run run(session, job, data, start);

  Evaluation metrics;
  const auto ranks = run_on_ranks(world, [&] {
    metrics = run.evaluate();
    return rank_record(world);
  });
  History& history = run.header.history;
  history.evals.add(file.header().steps, metrics);
  run.gather_events();
  say(world, format_metrics(metrics));
  say_segments(world, metrics);

  if (world.is_root()) {
    Record attributes = run.attributes("eval");
    attributes.emplace("status", "done");
    keep_earlier_results(world, folder.results());
    write_results(folder.results(), {attributes, run.header.job, history, ranks});
  }
  say(world, fmt::format("results: {}", folder.results().string()));
  return Status::done;
}

}  // namespace sparsedist
