#include "apps/run/trainer.hpp"

#include <algorithm>

#include "apps/run/console.hpp"
#include "apps/run/signals.hpp"
#include "io/results/trace.hpp"

namespace sparsedist {

Trainer::Trainer(Run& run, RunRecorder& recorder)
    : run_(run),
      recorder_(recorder),
      first_step_(run.model().steps()),
      end_step_(std::max(first_step_, run_length(job_, data_))),
      step_(first_step_),
      limit_(job_.train.time_limit, run.state_bytes(true)),
      progress_(world_, first_step_, end_step_) {
  run.begin_training(end_step_, std::bind_front(&Trainer::on_step, this));
  const std::size_t room = run.header.history.steps.loss.capacity();
  recorder.own_steps().losses.reserve(room);
  recorder.own_steps().seconds.reserve(room);
}

Status Trainer::run() {
  announce();
  return finish(train());
}

Status Trainer::train() {
  if (is_evaluation_due() && evaluate(false)) save();  // the last launch stopped just before it
  last_save_ = elapsed_seconds();
  while (step_ < end_step_ && !is_out_of_patience_) {
    if (agreed_ == stop_now) return Status::stopped;
    run_.pipeline().signal(own_request());
    run_.step();
    ++step_;
    if (agreed_ == carry_on && !is_evaluation_due() && !is_save_due()) continue;

    run_.flush();
    if (agreed_ == stop_now || step_ == end_step_) continue;
    const bool is_best = is_evaluation_due() && evaluate(false);
    if (is_best || agreed_ == save_now || is_save_due()) save();
  }
  run_.flush();
  return Status::done;
}

Status Trainer::finish(Status status) {
  const bool is_done = status == Status::done;
  const bool is_best = is_done && data_.eval_samples > 0 && evaluate(true);
  const bool saves = is_best || !is_done || job_.checkpoint.at_end || is_save_due();
  if (saves) recorder_.save();
  recorder_.write_results(is_done ? "done" : "stopped", run_.pipeline().timeline());
  if (job_.pipeline.trace)
    write_trace(world_, recorder_.folder().trace(), run_.pipeline().timeline());

  const RunFolder& folder = recorder_.folder();
  if (!is_done) {
    say(world_, fmt::format("stopped after step {}; --resume continues the run", step_));
  } else if (step_ < end_step_) {
    const Criterion criterion = criterion_of(job_);
    const char* lower_loss = job_.data.targets.empty() ? "lower log loss" : "lower loss";
    say(world_, fmt::format("no {} in {} evaluations",
                            criterion.task ? "better " + criterion.name() : lower_loss,
                            job_.train.patience));
  }
  if (is_done && trails_popular_.value_or(false)) {
    warn(
        world_,
        "the most popular items did better than the model in every evaluation; on a small log, try "
        "model.popularity, a higher temperature, or a job made without --time");
  }
  say(world_, fmt::format("results: {}", folder.results().string()));
  if (const auto best = recorder_.best_step(); best && best != step_) {
    say(world_, fmt::format("model: {}, the best, from step {}", folder.model().string(), *best));
  } else if (saves) {
    say(world_, fmt::format("model: {}", folder.model().string()));
  }
  return status;
}

void Trainer::on_step(const StepReport& report, double seconds) {
  agreed_ = std::max(agreed_, static_cast<Request>(report.signal));
  recorder_.own_steps().add(report, seconds);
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
  return job_.checkpoint.at_end || job_.checkpoint.every ||
         (job_.train.patience > 0 && data_.eval_samples > 0);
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
  auto metrics = run_.evaluate(is_last ? 0 : cap);
  limit_.note_evaluation(elapsed_seconds() - begin);
  evals.add(step_, metrics);
  say(world_, fmt::format("evaluation after step {}: {}", step_, format_metrics(metrics)));
  trails_popular_ = trails_popular_.value_or(true) && trails_popular(metrics);
  is_out_of_patience_ = is_out_of_patience(job_, run_.header);
  const bool is_judged = !was_judged && saves_models();
  // Only values over the same samples compare.
  if (is_judged && cap > 0 && metrics.samples > cap) metrics = run_.evaluate(cap);
  const bool is_best = is_judged && recorder_.judge(metrics);
  evals.keep_details_of(recorder_.best_step());
  return is_best;
}

void Trainer::save() {
  const double begin = elapsed_seconds();
  recorder_.save();
  recorder_.write_results("running", run_.pipeline().timeline());
  last_save_ = elapsed_seconds();
  limit_.note_save(last_save_ - begin);
  agreed_ = carry_on;
}

void Trainer::announce() const {
  say(world_, fmt::format("training {} ({}) on {} samples for {} steps; ranks: {}, threads a rank: "
                          "{}, device: {}",
                          name_of(job_.model.type), format_bytes(run_.state_bytes(false)),
                          data_.train_samples, end_step_ - first_step_, world_.size(),
                          world_.placement().threads, world_.placement().device));
}

}  // namespace sparsedist
