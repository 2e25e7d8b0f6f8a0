#include "apps/run/run_recorder.hpp"

#include <cmath>

#include "io/results/results.hpp"
#include "mpi/run_on_ranks.hpp"

namespace sparsedist {

std::string basis_of(std::int64_t samples, const std::string& eval_fingerprint) {
  return fmt::format("{} of {}", samples, eval_fingerprint);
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
  if (resumes || !folder.had_run()) write_results("running", {});
  world_.on_failure([this](Status, const auto& why) { record_failure(why); });
}

RunRecorder::~RunRecorder() { world_.on_failure(nullptr); }

bool RunRecorder::judge(double logloss, std::int64_t samples) {
  const std::string basis = basis_of(samples, run_.data.eval_fingerprint);
  const bool has_rival = header_.best_step && header_.best_basis == basis;
  if (!std::isfinite(logloss) || (has_rival && logloss >= header_.best_logloss)) return false;
  header_.best_step = run_.model().steps();
  header_.best_logloss = logloss;
  header_.best_basis = basis;
  is_lowest_of_history_ = logloss <= history().evals.lowest_logloss(samples);
  return true;
}

void RunRecorder::save() {
  const std::int64_t step = run_.model().steps();
  const bool is_the_model = header_.best_step.value_or(step) == step;
  const auto before_commit = [&](const std::filesystem::path& draft) {
    clear_earlier_run();
    if (std::exchange(is_lowest_of_history_, false) && run_.job.train.patience > 0) {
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
