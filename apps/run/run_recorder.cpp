#include "apps/run/run_recorder.hpp"

#include <cmath>

#include "io/results/results.hpp"
#include "mpi/run_on_ranks.hpp"

namespace sparsedist {
namespace {

/// The job's criterion as ModelHeader::best_by has it. GAUCs over other groups do not compare.
std::optional<std::string> stored_criterion(const Job& job) {
  const Criterion criterion = criterion_of(job);
  if (!criterion.task) return std::nullopt;
  const RetrievalSpec& retrieval =
      job.data.targets.empty() ? RetrievalSpec() : job.data.targets[0].task.retrieval;
  if (retrieval.keeps_seen) return criterion.name() + " with seen items";
  return criterion.name() + (criterion.measure == Metric::gauc ? " by " + job.data.group_by : "");
}

}  // namespace

std::string basis_of(std::int64_t samples, const std::string& eval_fingerprint) {
  return fmt::format("{} of {}", samples, eval_fingerprint);
}

Criterion criterion_of(const Job& job) {
  return Criterion::find(job.train.best_by, declared_schema(job.data).tasks,
                         !job.data.group_by.empty())
      .value();
}

bool is_out_of_patience(const Job& job, const ModelHeader& header) {
  const bool evaluates = !job.data.eval.empty() || job.data.has_holdout();
  if (job.train.patience == 0 || !evaluates || header.best_by != stored_criterion(job))
    return false;
  return header.history.evals.since_best(criterion_of(job), header.best_since.value_or(0)) >=
         job.train.patience;
}

void record_false_start(const Session& session, const Job& job, const RunFolder& folder) {
  if (folder.had_run()) return;
  // With copies of all that it needs, since an exception unwinds the command before it is called.
  session.world().on_failure([path = folder.results(), text = to_yaml(job.as_run),
                              attributes = session.attributes("train")](
                                 Status status, const std::string& message) mutable {
    if (status == Status::bad_input) return;
    attributes.insert({{"status", "failed"}, {"error", message}});
    write_results(path, {attributes, text, History{}, {}});
  });
}

void OwnSteps::add(const StepReport& report, double step_seconds) {
  samples += report.batch.samples;
  losses.push_back(report.local_loss);
  seconds.push_back(step_seconds);
}

Record OwnSteps::record(const World& world, const Timeline& now, const Timeline& before) const {
  Record all = rank_record(world);
  all.insert({{"samples", samples}, {"loss", losses}, {"step_seconds", seconds}});
  add_phases(all, now, before);
  return all;
}

RunRecorder::RunRecorder(Run& run, const RunFolder& folder, bool resumes)
    : run_(run),
      folder_(folder),
      attributes_(run.attributes("train")),
      has_earlier_run_(folder.had_run() && !resumes && world_.is_root()) {
  follow_criterion();
  if (resumes || !folder.had_run()) write_results("running", {});
  world_.on_failure([this](Status, const auto& why) { record_failure(why); });
}

RunRecorder::~RunRecorder() { world_.on_failure(nullptr); }

/// If a resumed run has another, the weights of its earlier evaluations are gone, so patience
/// starts afresh. Only model.h5 can defend its place, if it has a like value.
void RunRecorder::follow_criterion() {
  const auto criterion = stored_criterion(run_.job);
  if (std::exchange(header_.best_by, criterion) == criterion) return;
  const EvalRows& evals = history().evals;
  if (evals.step.empty()) return;
  header_.best_since = evals.step.back() + 1;
  header_.best_value.reset();
  const std::size_t row =
      std::ranges::find(evals.step, header_.best_step.value_or(-1)) - evals.step.begin();
  if (!criterion || row == evals.step.size() || criterion_.measure == Metric::gauc) return;
  if (header_.best_basis == basis_of(evals.samples[row], run_.data.eval_fingerprint))
    header_.best_value = criterion_.value_in(evals.at(row));
}

bool RunRecorder::judge(const Evaluation& evaluation) {
  const std::string basis = basis_of(evaluation.samples, run_.data.eval_fingerprint);
  const auto& rival = header_.best_by ? header_.best_value : header_.best_logloss;
  const bool has_rival = header_.best_step && header_.best_basis == basis && rival;
  const double value = criterion_.value_in(evaluation), badness = criterion_.badness(value);
  if (badness >= criterion_.badness(has_rival ? *rival : NAN)) return false;
  header_.best_step = run_.model().steps();
  header_.best_logloss = evaluation.loss;
  header_.best_basis = basis;
  if (header_.best_by) header_.best_value = value;
  is_best_of_history_ =
      badness <=
      history().evals.least_badness(criterion_, header_.best_since.value_or(0), evaluation.samples);
  return true;
}

void RunRecorder::save() {
  const std::int64_t step = run_.model().steps();
  const bool is_the_model = header_.best_step.value_or(step) == step;
  const auto before_commit = [&](const std::filesystem::path& draft) {
    clear_earlier_run();
    if (std::exchange(is_best_of_history_, false) && run_.job.train.patience > 0) {
      link_whole(draft, folder_.best());
    }
  };
  run_.save(is_the_model ? folder_.model() : folder_.last(), before_commit);
  if (is_the_model && world_.is_root()) std::filesystem::remove(folder_.last());
}

void RunRecorder::write_results(const char* status, const Timeline& timeline) {
  world_.enter_phase("writing results");
  run_.gather_events();
  ranks_ = run_on_ranks(world_, [&] { return own_.record(world_, timeline); });
  if (world_.is_root()) {
    clear_earlier_run();
    if (header_.best_step) attributes_["best_step"] = *header_.best_step;
    if (header_.best_by) attributes_["best_by"] = *header_.best_by;
    write_results_file(status);
  }
  world_.barrier();
}

void RunRecorder::write_results_file(const std::string& status) {
  attributes_["status"] = status;
  sparsedist::write_results(folder_.results(), {attributes_, header_.job, history(), ranks_});
}

void RunRecorder::record_failure(const std::string& message) {
  remove_own_drafts();  // the disk may be full
  if (has_earlier_run_ || (!world_.is_root() && folder_.had_run())) return;
  run_.session.unsaved_events().move_into(history().events);
  attributes_["error"] = message;
  write_results_file("failed");
}

void RunRecorder::clear_earlier_run() {
  if (has_earlier_run_) folder_.remove_run();
  has_earlier_run_ = false;
}

}  // namespace sparsedist
