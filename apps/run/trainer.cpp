#include "apps/run/trainer.hpp"

#include <algorithm>

#include "apps/run/console.hpp"
#include "apps/run/signals.hpp"
#include "io/results/trace.hpp"

namespace sparsedist {

std::int64_t run_length(const Job& job, const Data& data) {
  const double epochs = job.train.epochs;  // in reals, since the product may be absurd
  const double steps = epochs * steps_per_epoch(data.train_samples, job.train.batch);
  const auto length = static_cast<std::int64_t>(std::min(steps, 0x1p53));
  return std::min(length, job.train.steps.value_or(length));
}

bool is_out_of_patience(const Job& job, const History& history) {
  return job.train.patience > 0 && history.evals.since_best() >= job.train.patience;
}

Trainer::Trainer(Session& session, const Data& data, Model& model, RunRecorder& recorder)
    : session_(session),
      world_(session.world()),
      job_(session.job()),
      data_(data),
      model_(model),
      recorder_(recorder),
      first_step_(model.steps()),
      end_step_(std::max(first_step_, run_length(job_, data))),
      step_(first_step_),
      limit_(job_.train.time_limit, state_bytes(model, true)),
      progress_(world_, first_step_, end_step_),
      batches_(training_batches(data, {job_.train.batch, job_.train.seed, first_step_, end_step_})),
      pipeline_(model, *batches_,
                {job_.pipeline.schedule, job_.pipeline.stale_after, job_.pipeline.trace,
                 [this](const StepReport& report) { on_step(report); }, &session.log()}) {
  recorder.expect_steps(end_step_ - first_step_);
}

Status Trainer::run() {
  announce();
  return finish(train());
}

Status Trainer::train() {
  if (is_evaluation_due() && evaluate(false)) save();  // the last launch stopped just before it
  last_step_end_ = last_save_ = elapsed_seconds();
  while (step_ < end_step_ && !is_out_of_patience(job_, recorder_.history())) {
    if (agreed_ == stop_now) return Status::stopped;
    pipeline_.signal(own_request());
    pipeline_.step();
    ++step_;
    if (agreed_ == carry_on && !is_evaluation_due() && !is_save_due()) continue;

    pipeline_.flush();
    if (agreed_ == stop_now || step_ == end_step_) continue;
    const bool is_best = is_evaluation_due() && evaluate(false);
    if (is_best || agreed_ == save_now || is_save_due()) save();
    last_step_end_ = elapsed_seconds();
  }
  pipeline_.flush();
  return Status::done;
}

Status Trainer::finish(Status status) {
  const bool is_done = status == Status::done;
  const bool is_best = is_done && data_.eval_samples > 0 && evaluate(true);
  const bool saves = is_best || !is_done || job_.checkpoint.at_end || is_save_due();
  if (saves) recorder_.save();
  recorder_.write_results(is_done ? "done" : "stopped", pipeline_.timeline());
  if (job_.pipeline.trace) write_trace(world_, recorder_.folder().trace(), pipeline_.timeline());

  const RunFolder& folder = recorder_.folder();
  if (!is_done) {
    say(world_, fmt::format("stopped after step {}; --resume continues the run", step_));
  } else if (step_ < end_step_) {
    say(world_, fmt::format("no lower log loss in {} evaluations", job_.train.patience));
  }
  say(world_, fmt::format("results: {}", folder.results().string()));
  if (const auto best = recorder_.best_step(); best && best != step_) {
    say(world_, fmt::format("model: {}, the best, from step {}", folder.model().string(), *best));
  } else if (saves) {
    say(world_, fmt::format("model: {}", folder.model().string()));
  }
  return status;
}

void Trainer::on_step(const StepReport& report) {
  const double now = elapsed_seconds();
  const double seconds = now - std::exchange(last_step_end_, now);
  agreed_ = std::max(agreed_, static_cast<Request>(report.signal));
  session_.log().set_step(report.step + 1);
  recorder_.add_step(report, seconds);
  progress_.add_step(report.loss, report.global_samples, seconds);
  limit_.note_step(seconds);
}

Trainer::Request Trainer::own_request() const {
  if (stop_was_signalled() || limit_.is_near()) return stop_now;
  const auto& every = job_.checkpoint.every;
  const double period = every ? every->seconds : saves_models() ? limit_.save_period() : 0;
  return period > 0 && elapsed_seconds() - last_save_ >= period ? save_now : carry_on;
}

/// The last evaluation is finish()'s.
bool Trainer::is_evaluation_due() const {
  const std::int64_t every = job_.train.eval_every > 0
                                 ? job_.train.eval_every
                                 : steps_per_epoch(data_.train_samples, job_.train.batch);
  if (data_.eval_samples == 0 || step_ == 0 || step_ == end_step_ || step_ % every) return false;
  const auto& done = recorder_.history().evals.step;
  return done.empty() || done.back() != step_;
}

bool Trainer::is_save_due() const {
  const std::int64_t every = job_.checkpoint.every.value_or(Interval{}).steps;
  return every > 0 && step_ % every == 0;
}

bool Trainer::saves_models() const {
  return job_.checkpoint.at_end || job_.checkpoint.every || job_.train.patience > 0;
}

bool Trainer::evaluate(bool is_last) {
  EvalRows& evals = recorder_.history().evals;
  const bool was_judged = !evals.step.empty() && evals.step.back() == step_;
  if (was_judged) {
    if (evals.samples.back() == data_.eval_samples) return false;
    evals.drop_last();  // it was capped, and has turned out to be the last
  }
  const std::int64_t cap = job_.train.eval_samples;
  const double begin = elapsed_seconds();
  auto metrics = session_.evaluate(model_, data_, is_last ? 0 : cap);
  limit_.note_evaluation(elapsed_seconds() - begin);
  evals.add(step_, metrics);
  say(world_, fmt::format("evaluation after step {}: {}", step_, format_metrics(metrics)));
  if (was_judged || !saves_models()) return false;
  // Only losses over the same samples compare.
  if (cap > 0 && metrics.samples > cap) metrics = session_.evaluate(model_, data_, cap);
  return recorder_.judge(metrics.logloss, metrics.samples);
}

void Trainer::save() {
  const double begin = elapsed_seconds();
  recorder_.save();
  recorder_.write_results("running", pipeline_.timeline());
  last_save_ = elapsed_seconds();
  limit_.note_save(last_save_ - begin);
  agreed_ = carry_on;
}

void Trainer::announce() const {
  say(world_, fmt::format("training {} ({}) on {} samples for {} steps; ranks: {}, threads a rank: "
                          "{}, device: {}",
                          name_of(job_.model.type), format_bytes(state_bytes(model_, false)),
                          data_.train_samples, end_step_ - first_step_, world_.size(),
                          world_.placement().threads, world_.placement().device));
}

}  // namespace sparsedist
