#include "apps/cli/commands.hpp"
#include "apps/run/console.hpp"
#include "apps/run/outputs.hpp"
#include "apps/run/stored_model.hpp"
#include "io/results/results.hpp"
#include "mpi/run_on_ranks.hpp"

namespace sparsedist {

Status eval_command(World& world, const EvalOptions& options) {
  const ModelFile file(options.model);
  const Job job = job_of(file, options.settings, options.data);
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
  const Data data = open_for_evaluation(session, file, cache);
  const auto model = load_for_inference(session, file, data);

  ClickMetrics metrics;
  const auto ranks = run_on_ranks(world, [&] {
    metrics = session.evaluate(*model, data);
    return rank_record(world);
  });
  History history{.plan = PlanRows::of(*model)};
  history.evals.add(file.header().steps, metrics);
  session.unsaved_events().gather_into(world, history.events);
  say(world, format_metrics(metrics));

  if (world.is_root()) {
    Record attributes = session.attributes("eval", *model);
    attributes.emplace("status", "done");
    keep_earlier_results(world, folder.results());
    write_results(folder.results(), {attributes, to_yaml(job.as_run), history, ranks});
  }
  say(world, fmt::format("results: {}", folder.results().string()));
  return Status::done;
}

}  // namespace sparsedist
