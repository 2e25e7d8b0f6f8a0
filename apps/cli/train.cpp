// Decides where a run starts: afresh, from its own checkpoint, or from another run's model.

#include <algorithm>

#include "apps/cli/commands.hpp"
#include "apps/run/console.hpp"
#include "apps/run/job_plan.hpp"
#include "apps/run/outputs.hpp"
#include "apps/run/session.hpp"
#include "apps/run/signals.hpp"
#include "apps/run/stored_model.hpp"
#include "apps/run/trainer.hpp"
#include "io/files/whole_file.hpp"
#include "io/job/changes.hpp"
#include "io/model/model_file.hpp"
#include "io/results/results.hpp"
#include "mpi/collectives.hpp"

namespace sparsedist {
namespace {

/// The stored model that a run starts from.
struct Origin {
  explicit Origin(const std::filesystem::path& path) : file(path), job(stored_job(file)) {}

  ModelFile file;
  Job job;
};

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
  header.best_logloss = evals.logloss.back();
  header.best_basis = basis_of(evals.samples.back(), data.eval_fingerprint);
  world.barrier();
  if (best.steps == header.steps || !world.is_root()) return;
  if (folder.checkpoints().size() == 1) link_whole(folder.model(), folder.last());
  link_whole(folder.best(), folder.model());
}

/// What a resumed run carries on with.
ModelHeader header_to_continue(World& world, const Origin& checkpoint, const RunFolder& folder,
                               const Data& data) {
  ModelHeader header = checkpoint.file.header();
  if (folder.checkpoints().front() != folder.model()) {
    header.best_step.reset();  // it was deleted
  } else if (!header.best_step && !header.history.evals.step.empty()) {
    adopt_best(world, folder, data, header);
  }
  return header;
}

void check_same_data(const Data& data, const Origin& checkpoint) {
  const ModelHeader& saved = checkpoint.file.header();
  if (data.fingerprint == saved.fingerprint) return;
  throw InputError(
      "data.train now holds other samples ({}) than {} was trained on ({}); --resume cannot "
      "change it, but train.init_from starts a new run from that model",
      data.train_samples, checkpoint.file.name(), saved.train_samples);
}

std::optional<ShardingPlan> reusable_plan(const World& world, const Job& job,
                                          const Origin& checkpoint) {
  const auto same_key = [](const auto& a, const auto& b) { return a.sharding == b.sharding; };
  const ModelHeader& saved = checkpoint.file.header();
  if (saved.world_size != world.size() || !job.plan.empty()) return std::nullopt;
  if (!std::ranges::equal(job.tables, checkpoint.job.tables, same_key)) return std::nullopt;
  return saved.history.plan.to_plan();
}

/// A run killed between its last save and its last results still has those to write.
bool has_finished(World& world, const RunFolder& folder, const Job& job, const Data& data,
                  const ModelHeader& saved) {
  bool is_done = world.is_root() && results_attribute(folder.results(), "status") == "done";
  broadcast(world, is_done);
  return is_done &&
         (saved.steps >= run_length(job, data) || is_out_of_patience(job, saved.history));
}

void load_origin(Session& session, const Origin& origin, bool resumes, Model& model) {
  const ModelHeader& saved = origin.file.header();
  load_state(session, origin.file, model, resumes ? saved.steps : 0);
  say(session.world(), resumes ? fmt::format("resuming after step {}", saved.steps)
                               : fmt::format("starting from {}", origin.file.name()));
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

  const bool resumes = options.resume && !folder.checkpoints().empty();
  std::optional<Origin> origin;
  if (resumes) {
    follow_reading(job, origin.emplace(latest_of(folder.checkpoints())).job);
    check_resumable(job, origin->job, origin->file.name());
  } else if (!job.train.init_from.empty()) {
    follow_reading(job, origin.emplace(job.train.init_from).job);
    check_same_model(job, origin->job, origin->file.name());
  }

  if (origin) origin->file.refuse_compact("training needs the full model");

  Session session(world, job, &folder);
  record_false_start(session, folder);
  if (!resumes) check_job(job, Cluster::of(world));
  DataOptions reading{.default_cache = folder.cache()};
  if (origin) reading.fitted = origin->file.header().dense;
  if (resumes) session.log().set_step(origin->file.header().steps);
  const Data data = session.open(reading);
  set_id_reading(job, data.id_kinds, data.normalizes);
  if (resumes) {
    check_same_data(data, *origin);
    if (const auto& saved = origin->file.header(); has_finished(world, folder, job, data, saved)) {
      say(world, fmt::format("the run in {} is already done, after {} steps",
                             folder.path().string(), saved.steps));
      return Status::done;
    }
  }

  const auto model =
      session.build(session.trace(data),
                    {.optimizers = job.optimizers,
                     .initialize = !origin,
                     .initial_seed = initial_seed(job, origin ? &origin->file : nullptr)},
                    resumes ? reusable_plan(world, job, *origin) : std::nullopt);
  if (origin) load_origin(session, *origin, resumes, *model);
  ModelHeader so_far = resumes ? header_to_continue(world, *origin, folder, data) : ModelHeader{};
  origin.reset();  // an open file would keep its disk space after the next save

  stop_on_signals();  // until here there was nothing to save
  RunRecorder recorder(session, folder, data, *model, std::move(so_far), resumes);
  std::optional<Trainer> trainer;
  try {
    return trainer.emplace(session, data, *model, recorder).run();
  } catch (const std::exception& error) {
    world.fail(error);  // here, while the recorder can still write what happened
  }
}

}  // namespace sparsedist
