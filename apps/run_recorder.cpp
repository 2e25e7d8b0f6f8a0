#include "apps/run_recorder.hpp"

#include <algorithm>

#include "io/model/model_file.hpp"
#include "io/results/results.hpp"
#include "mpi/run_on_ranks.hpp"

namespace sparsedist {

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
                         History history, bool resumes)
    : session_(session),
      world_(session.world()),
      folder_(folder),
      model_(model),
      header_{.job = to_yaml(session.job().as_run),
              .world_size = world_.size(),
              .train_samples = data.train_samples,
              .fingerprint = data.fingerprint,
              .dense = data.schema.dense,
              .history = std::move(history)},
      attributes_(session.attributes("train", model)) {
  header_.history.plan = PlanRows::of(model);
  if (folder.had_run() && !resumes) {
    earlier_files_ = {folder.model(), folder.best(), folder.trace()};
  }
  if (resumes || !folder.had_run()) write_results("running", {});
  world_.on_failure([this](Status status, const auto& why) { record_failure(status, why); });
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

void RunRecorder::save_checkpoint() {
  save(folder_.model());
  clear_earlier_run();
}

void RunRecorder::save_best() { save(folder_.best()); }

void RunRecorder::save(const std::filesystem::path& path) {
  header_.steps = model_.steps();
  header_.updates = model_.updates();
  session_.unsaved_events().gather_into(world_, history().events);
  session_.log().scope({"save", "", {{"path", path.string()}}},
                       [&](Fields&) { save_model(world_, path, header_, model_.state()); });
  std::erase(earlier_files_, path);
}

void RunRecorder::write_results(const char* status, const Timeline& timeline) {
  world_.enter_phase("writing results");
  session_.unsaved_events().gather_into(world_, history().events);
  ranks_ = run_on_ranks(world_, [&] { return own_record(timeline); });
  if (world_.is_root()) write_results_file(status);
  clear_earlier_run();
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

void RunRecorder::record_failure(Status status, const std::string& message) {
  folder_.remove_drafts();
  if (status == Status::bad_input && !earlier_files_.empty()) return;
  session_.unsaved_events().move_into(history().events);
  attributes_["error"] = message;
  write_results_file("failed");
}

void RunRecorder::clear_earlier_run() {
  for (const auto& file : std::exchange(earlier_files_, {})) {
    if (world_.is_root()) std::filesystem::remove(file);
  }
}

}  // namespace sparsedist
