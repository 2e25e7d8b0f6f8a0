// Decides where a run starts: afresh, from its own checkpoint, or from another run's model.

#include <algorithm>

#include "apps/cli/commands.hpp"
#include "apps/run/console.hpp"
#include "apps/run/job_plan.hpp"
#include "apps/run/outputs.hpp"
#include "apps/run/refit.hpp"
#include "apps/run/signals.hpp"
#include "apps/run/trainer.hpp"
#include "io/files/whole_file.hpp"
#include "io/results/results.hpp"
#include "mpi/collectives.hpp"

namespace sparsedist {
namespace {

/// A run that was killed between two files may have either one ahead.
std::string latest_of(const std::vector<std::string>& checkpoints) {
  return std::ranges::max(checkpoints, {},
                          [](auto& path) { return ModelFile(path).header().steps; });
}

/// In the first release, model.h5 was the latest model, and named no best one. That is best.h5, if
/// the run kept it, which now takes the name.
void adopt_best(World& world, const RunFolder& folder, const Data& data, ModelHeader& header) {
  bool has_best = world.is_root() && exists(folder.best());
  broadcast(world, has_best);
  const ModelHeader best = has_best ? ModelFile(folder.best()).header() : header;
  const EvalRows& evals = best.history.evals;
  if (evals.step.empty() || evals.step.back() != best.steps) return;
  header.best_step = best.steps;
  header.best_logloss = evals.loss.back();
  header.best_basis = basis_of(evals.samples.back(), data.eval_fingerprint);
  world.barrier();
  if (best.steps == header.steps || !world.is_root()) return;
  if (folder.checkpoints().size() == 1) link_whole(folder.model(), folder.last());
  link_whole(folder.best(), folder.model());
}

/// Makes a resumed run's header agree with the best model in its folder.
void find_best(World& world, const RunFolder& folder, const Data& data, ModelHeader& header) {
  if (folder.checkpoints().front() == folder.last()) {
    header.best_step.reset();  // it was deleted
  } else if (!header.best_step && !header.best_by && !header.history.evals.step.empty()) {
    adopt_best(world, folder, data, header);
  }
}

/// A run killed between its last save and its last results still has those to write.
bool has_finished(World& world, const RunFolder& folder, const Job& job, const Data& data,
                  const ModelHeader& saved) {
  bool is_done = world.is_root() && results_attribute(folder.results(), "status") == "done";
  broadcast(world, is_done);
  return is_done && (saved.steps >= run_length(job, data) || is_out_of_patience(job, saved));
}

/// Trains in the folder, unless the run there is finished. `job` learns how its data is read.
Status train_in(World& world, Job& job, const RunFolder& folder, const std::filesystem::path& cache,
                bool may_resume, Refit* refit) {
  const bool resumes = may_resume && !folder.checkpoints().empty();
  Start start = Start::of_training(job, resumes ? latest_of(folder.checkpoints()) : "");

  Session session(world, job, &folder);
  record_false_start(session, job, folder);
  if (!resumes) check_job(job, Cluster::of(world));
  const Data data = start.open_training_data(session, job, cache);
  if (resumes && has_finished(world, folder, job, data, start.file->header())) {
    say(world, fmt::format("the run in {} is already done, after {} steps", folder.path().string(),
                           start.file->header().steps));
    if (refit) refit->follow(data, start.file->header());
    return Status::done;
  }

  Run run(session, job, data, start);
  if (resumes) {
    say(world, fmt::format("resuming after step {}", run.header.steps));
    if (refit) refit->undo();
    find_best(world, folder, data, run.header);
  } else if (start.file) {
    say(world, fmt::format("starting from {}", start.file->name()));
  }
  start.file.reset();  // an open file would keep its disk space after the next save
  stop_on_signals();   // until here there was nothing to save
  RunRecorder recorder(run, folder, resumes);
  try {
    const Status status = Trainer(run, recorder).run();
    if (refit) refit->follow(data, run.header);
    return status;
  } catch (const std::exception& error) {
    world.fail(error);  // here, while the recorder can still write what happened
  }
}

}  // namespace

Status train_command(World& world, const TrainOptions& options) {
  Job job = load_job(options.job, options.settings);
  const RunFolder folder(
      world, options.out.empty() ? default_run_folder(options.job).string() : options.out);
  if (folder.had_run() && !options.resume && !options.overwrite) {
    throw InputError(
        "{} holds an earlier run; add --resume or --overwrite, or choose another --out",
        folder.path().string());
  }
  Refit refit(world, job, folder);
  Status status = train_in(world, job, folder, folder.cache(), options.resume, &refit);
  std::optional<Job> on_all_rows = status == Status::done ? refit.job_if_due() : std::nullopt;
  if (!on_all_rows) return status;

  say(world, "refitting: the same training again, with the holdout's rows too");
  status = train_in(world, *on_all_rows, RunFolder(world, folder.refit()), folder.cache(), true,
                    nullptr);
  if (status == Status::done) refit.install();
  return status;
}

}  // namespace sparsedist
