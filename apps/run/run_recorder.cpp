#include "apps/run/run_recorder.hpp"

#include <algorithm>
#include <cmath>

#include "io/model/model_file.hpp"
#include "io/results/results.hpp"
#include "mpi/run_on_ranks.hpp"

namespace sparsedist {

std::string basis_of(std::int64_t samples, const std::string& eval_fingerprint) {
  return fmt::format("{} of {}", samples, eval_fingerprint);
}

void record_false_start(const Session& session, const RunFolder& folder) {
  if (folder.had_run()) return;
  // With copies of all that it needs, since an exception unwinds the command before it is called.
  session.world().on_failure([path = folder.results(), job = to_yaml(session.job().as_run),
                              attributes = session.attributes("train")](
                                 Status status, const std::string& message) mutable {
    if (status == Status::bad_input) return;
    attributes.insert({{"status", "failed"}, {"error", message}});
    write_results(path, {attributes, job, History{}, {}});
  });
}

RunRecorder::RunRecorder(Session& session, const RunFolder& folder, const Data& data, Model& model,
                         ModelHeader so_far, bool resumes)
    : session_(session),
      world_(session.world()),
      folder_(folder),
      model_(model),
      header_(std::move(so_far)),
      attributes_(session.attributes("train", model)),
      eval_fingerprint_(data.eval_fingerprint),
      has_earlier_run_(folder.had_run() && !resumes && world_.is_root()) {
  header_.job = to_yaml(session.job().as_run);
  header_.world_size = world_.size();
  header_.train_samples = data.train_samples;
  header_.fingerprint = data.fingerprint;
  header_.dense = data.schema.dense;
  header_.initial_seed = model.options().initial_seed;
  header_.history.plan = PlanRows::of(model);
  if (resumes || !folder.had_run()) write_results("running", {});
  world_.on_failure([this](Status, const auto& why) { record_failure(why); });
}

RunRecorder::~RunRecorder() { world_.on_failure(nullptr); }

void RunRecorder::expect_steps(std::int64_t steps) {
  const auto more = std::clamp<std::size_t>(steps, 0, 1 << 22);
  StepRows& rows = history().steps;
  for (auto* column : {&rows.loss, &rows.seconds, &losses_, &step_seconds_}) {
    column->reserve(column->size() + more);
  }
  rows.samples.reserve(rows.samples.size() + more);
}

void RunRecorder::add_step(const StepReport& report, double seconds) {
  StepRows& rows = history().steps;
  rows.loss.push_back(report.loss);
  rows.samples.push_back(report.global_samples);
  rows.seconds.push_back(seconds);
  samples_ += report.batch.samples;
  losses_.push_back(report.local_loss);
  step_seconds_.push_back(seconds);
}

bool RunRecorder::judge(double logloss, std::int64_t samples) {
  const std::string basis = basis_of(samples, eval_fingerprint_);
  const bool has_rival = header_.best_step && header_.best_basis == basis;
  if (!std::isfinite(logloss) || (has_rival && logloss >= header_.best_logloss)) return false;
  header_.best_step = model_.steps();
  header_.best_logloss = logloss;
  header_.best_basis = basis;
  is_lowest_of_history_ = logloss <= history().evals.lowest_logloss(samples);
  return true;
}

void RunRecorder::save() {
  header_.steps = model_.steps();
  header_.updates = model_.updates();
  const bool is_the_model = header_.best_step.value_or(header_.steps) == header_.steps;
  const auto path = is_the_model ? folder_.model() : folder_.last();
  const auto before_commit = [&](const std::filesystem::path& draft) {
    clear_earlier_run();
    if (std::exchange(is_lowest_of_history_, false) && session_.job().train.patience > 0) {
      link_whole(draft, folder_.best());
    }
  };
  session_.unsaved_events().gather_into(world_, history().events);
  session_.log().scope({"save", "", {{"path", path.string()}}}, [&](Fields&) {
    save_model(world_, path, header_, model_.state(), before_commit);
  });
  if (is_the_model && world_.is_root()) std::filesystem::remove(folder_.last());
}

void RunRecorder::write_results(const char* status, const Timeline& timeline) {
  world_.enter_phase("writing results");
  session_.unsaved_events().gather_into(world_, history().events);
  ranks_ = run_on_ranks(world_, [&] { return own_record(timeline); });
  if (world_.is_root()) {
    clear_earlier_run();
    if (header_.best_step) attributes_["best_step"] = *header_.best_step;
    write_results_file(status);
  }
  world_.barrier();
}

Record RunRecorder::own_record(const Timeline& timeline) const {
  Record record = rank_record(world_);
  record["samples"] = samples_;
  record["loss"] = losses_;
  record["step_seconds"] = step_seconds_;
  add_phases(record, timeline);
  return record;
}

void RunRecorder::write_results_file(const std::string& status) {
  attributes_["status"] = status;
  sparsedist::write_results(folder_.results(), {attributes_, header_.job, history(), ranks_});
}

void RunRecorder::record_failure(const std::string& message) {
  remove_own_drafts();  // the disk may be full
  if (has_earlier_run_ || (!world_.is_root() && folder_.had_run())) return;
  session_.unsaved_events().move_into(history().events);
  attributes_["error"] = message;
  write_results_file("failed");
}

void RunRecorder::clear_earlier_run() {
  if (has_earlier_run_) folder_.remove_run();
  has_earlier_run_ = false;
}

}  // namespace sparsedist
