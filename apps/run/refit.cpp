#include "apps/run/refit.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "apps/run/console.hpp"
#include "io/files/whole_file.hpp"
#include "lib/metrics/calibration_fit.hpp"
#include "mpi/collectives.hpp"

namespace sparsedist {
namespace {

/// The latest rows are those of a few days and users, so a slightly lower loss there is luck, and
/// no reason to learn less.
std::int64_t trial_length(const Job& job, const ModelHeader& header) {
  constexpr double luck = 1.005;
  std::int64_t length = header.best_step.value_or(0);
  if (length == 0 || header.best_by || job.data.holdout_by != HoldoutBy::time) return length;
  const EvalRows& evals = header.history.evals;
  for (std::size_t i = 0; i < evals.step.size(); ++i) {
    if (evals.loss[i] <= luck * header.best_logloss.value_or(0))
      length = std::max(length, evals.step[i]);
  }
  return length;
}

Calibration calibration_at(const EvalRows& evals, std::int64_t step, std::size_t task) {
  const CurveRows& rows = evals.curves;
  std::vector<CurvePoint> curve;
  for (std::size_t i = 0; i < rows.step.size(); ++i) {
    if (rows.step[i] == step && rows.task[i] == evals.task_names[task])
      curve.push_back({rows.weight[i], rows.predicted[i], rows.observed[i]});
  }
  const auto row = std::ranges::find(evals.step, step) - evals.step.begin();
  return fit_calibration(curve, static_cast<double>(evals.tasks.at(task).samples.at(row)));
}

/// As a job's `model.calibration`. Only the best and the last evaluation keep their curves, and
/// the length lies between the two.
std::string calibration_for(const Schema& schema, const ModelHeader& header, std::int64_t length) {
  const EvalRows& evals = header.history.evals;
  const std::int64_t best = header.best_step.value_or(0), last = evals.step.back();
  const double along = last > best ? 1.0 * (length - best) / (last - best) : 0;
  std::vector<std::string> entries;
  for (std::size_t t = 0; t < schema.tasks.size(); ++t) {
    const TaskSpec& task = schema.tasks[t];
    if (task.type != TaskType::binary && task.type != TaskType::rate) continue;
    const Calibration from = calibration_at(evals, best, t), to = calibration_at(evals, last, t);
    entries.push_back(fmt::format(
        "{}: {{slope: {:.4f}, shift: {:.4f}}}", to_yaml(encode(task.name), true),
        std::lerp(from.slope, to.slope, along), std::lerp(from.shift, to.shift, along)));
  }
  return fmt::format("{{{}}}", fmt::join(entries, ", "));
}

}  // namespace

Refit::Refit(World& world, const Job& trial, const RunFolder& folder)
    : world_(world), trial_(trial), folder_(folder) {
  const std::filesystem::path& start = trial.train.init_from;
  if (std::error_code absent; trial.train.refit && trial.data.has_holdout() &&
                              equivalent(start.parent_path(), folder.path(), absent)) {
    throw InputError(
        "{}: the trial would replace it before the refit starts from it; choose another --out",
        start.string());
  }
}

void Refit::undo() const {
  if (world_.is_root()) {
    remove_all(folder_.refit());
    if (exists(folder_.trial())) {
      link_whole(folder_.trial(), folder_.model());
      remove(folder_.trial());
    }
  }
  world_.barrier();
}

void Refit::follow(const Data& data, const ModelHeader& header) {
  if (!trial_.train.refit || !trial_.data.has_holdout() || data.eval_samples == 0) return;
  const std::int64_t batch = trial_.train.batch;
  const double epochs =
      1.0 * trial_length(trial_, header) / steps_per_epoch(data.train_samples, batch);
  steps_ = std::llround(epochs * steps_per_epoch(data.samples_without_holdout, batch));
  steps_ = std::min(steps_, trial_.train.steps.value_or(steps_));
  if (steps_ > 0 && trial_.model.calibration.empty() && !data.schema.retrieval())
    calibration_ = calibration_for(data.schema, header, trial_length(trial_, header));
}

std::optional<Job> Refit::job_if_due() const {
  bool is_due =
      world_.is_root() && steps_ > 0 && (exists(folder_.refit()) || !exists(folder_.trial()));
  broadcast(world_, is_due);
  if (!is_due) return std::nullopt;
  std::vector<std::string> settings{"data.holdout=0", "checkpoint.at_end=true",
                                    fmt::format("train.steps={}", steps_)};
  if (trial_.data.holdout_by == HoldoutBy::last) settings.emplace_back("data.holdout_by=null");
  if (!calibration_.empty()) settings.push_back("model.calibration=" + calibration_);
  Job job = parse_stored_job(to_yaml(trial_.as_run), folder_.results(), settings);
  job.warnings.clear();
  return job;
}

void Refit::install() const {
  world_.barrier();
  if (!world_.is_root()) return;
  if (!exists(folder_.trial())) link_whole(folder_.model(), folder_.trial());
  link_whole(folder_.refit() / "model.h5", folder_.model());
  remove_all(folder_.refit());
  say(world_, fmt::format("model: {}, from all rows; {} is the one that was evaluated",
                          folder_.model().string(), folder_.trial().string()));
}

std::optional<Start> trial_to_judge(const World& world, const Start& model, const Job& job) {
  if (!job.train.refit || job.data.has_holdout() || !job.data.eval.empty()) return std::nullopt;
  const auto path = model.file->folder() / "trial.h5";
  if (model.file->header().compact_bits || !exists(path)) {
    throw InputError(
        "{} was trained on all rows, so none is left to evaluate it; name other files, or train "
        "with train.refit: false",
        model.file->name());
  }
  say(world, fmt::format("{} was trained on the holdout too, so the figures are those of {}",
                         model.file->name(), path.string()));
  return Start(Start::inference, path);
}

}  // namespace sparsedist
