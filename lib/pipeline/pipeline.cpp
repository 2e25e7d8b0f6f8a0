#include "lib/pipeline/pipeline.hpp"

#include <algorithm>
#include <cmath>

#include "lib/executor/executor.hpp"
#include "lib/kernels/loss.hpp"
#include "lib/pipeline/step_tasks.hpp"

namespace sparsedist {
namespace {

Schedule checked(const Schedule& schedule, const Model& model) {
  if (!find_row(schedule, Phase::dense_backward)) {
    check_evaluation_schedule(schedule);
  } else if (model.options().optimizers) {
    check_training_schedule(schedule);
  } else {
    throw Error("a model without optimisers cannot be trained");
  }
  return with_implied_rows(schedule);
}

/// Over the tasks for which this rank has samples; NaN if there are none.
double mean_loss(const Schema& schema, const Batch& batch, std::span<const float> outputs) {
  std::optional<double> total;
  for (const float* next = outputs.data(); const TaskSpec& task : schema.tasks) {
    const TaskLoss rule(task);
    double loss = 0;
    double weight = 0;
    for (std::int64_t b = 0; b < batch.samples; ++b, next += rule.width()) {
      const double target = target_of(batch, schema, task, b);
      if (std::isnan(target)) continue;
      const auto output = [&](int c) { return next[c]; };
      loss += batch.weights[b] * rule.loss(output, rule.normaliser(output), target);
      weight += batch.weights[b];
    }
    if (weight > 0) total = total.value_or(0) + task.weight * loss / weight;
  }
  return total.value_or(NAN);
}

double mean_retrieval_loss(const Schema& schema, const Context& context) {
  const double weight = context.frame.batch().total_weight(schema, schema.tasks[0]);
  return weight > 0 ? context.own_loss[0] * context.frame.global_weights[0] / weight : NAN;
}

}  // namespace

struct Pipeline::State {
  State(Model& trained, BatchSource& source, PipelineOptions chosen)
      : model(trained),
        options(std::move(chosen)),
        rows(checked(options.schedule, trained)),
        exact_rows(without_staleness(rows)),
        lead(std::ranges::max(rows, {}, &ScheduleRow::batch).batch),
        tasks(trained, source, rows, contexts(), timeline),
        recorder(trained.world(), timeline, options.trace),
        executor(trained.world(), recorder, static_cast<int>(timeline.lanes.size()),
                 tasks.resource_copies(), contexts() * tasks_per_turn()),
        next(tasks.is_training() ? trained.steps() : 0),
        reported(next),
        end(next + source.batches()),
        last_tickets(contexts()) {
    if (options.inspect) options.inspect(tasks, executor);
  }

  /// Those that run ahead, the one being issued, and the one before it, which is still running.
  int contexts() const { return lead + 2; }

  int tasks_per_turn() {
    int count = 0;
    for (const ScheduleRow& row : rows) count += static_cast<int>(tasks.of(row.phase).size());
    return count;
  }

  /// One pass down the table. Leaving out the batches that do not exist fills and drains it.
  void issue_turn(std::int64_t turn) {
    // Rows may change hands only while no batch is between its lookup and its update.
    const bool is_exact = turn < options.stale_after || model.tables().moves_rows_after(turn + 1);
    for (const ScheduleRow& row : is_exact ? exact_rows : rows) {
      const std::int64_t step = turn + row.batch;
      if (step < next || step >= end) continue;
      for (const Task& task : tasks.of(row.phase))
        last_tickets[step % contexts()] = executor.submit(task, step);
    }
  }

  void report_until(std::int64_t limit) {
    while (reported < limit) {
      executor.run_through(last_tickets[reported % contexts()]);
      report(reported++);
    }
  }

  void report(std::int64_t step) {
    model.tables().cache().check();
    Context& context = tasks.context(step);
    const std::span<const float> outputs = context.outputs.span();
    StepReport done{step, context.batch, outputs, context.exchanges[0].splits().global_samples()};
    const Schema& schema = model.graph().schema;
    done.local_loss = schema.retrieval() ? NAN : mean_loss(schema, context.batch, outputs);
    if (tasks.is_training()) {
      if (schema.retrieval()) done.local_loss = mean_retrieval_loss(schema, context);
      done.loss = context.ballot[0];
      for (int level = 1; level < context.ballot.size(); ++level) {
        if (context.ballot[level] > 0) done.signal = level;
      }
    }
    if (!std::isfinite(done.loss)) {
      executor.run_all();  // every rank is here, so leave no exchange half done
      throw Error(
          "the loss or its gradient is not finite at step {}; lower the learning rate, or look for "
          "extreme dense values",
          step + 1);
    }
    if (options.events && tasks.is_training() && model.tables().moves_rows_after(step + 1)) {
      executor.run_all();  // logging is collective
      for (const auto& index : model.tables().indexes())
        index->log(model.world(), *options.events, step + 1);
    }
    if (options.on_step) options.on_step(done);
  }

  Model& model;
  PipelineOptions options;
  Schedule rows;
  Schedule exact_rows;
  int lead;
  Timeline timeline;
  StepTasks tasks;
  Recorder recorder;
  Executor executor;

  // Steps:
  std::int64_t next;
  std::int64_t reported;
  std::int64_t end;

  std::vector<Executor::Ticket> last_tickets;  ///< for each context
  bool is_attached = false;
  int signal = 0;
};

Pipeline::Pipeline(Model& model, BatchSource& source, PipelineOptions options)
    : state_(std::make_unique<State>(model, source, std::move(options))) {}

Pipeline::~Pipeline() {
  if (state_->executor.is_idle()) return;
  if (std::uncaught_exceptions() == 0) {
    state_->executor.run_all();
  } else if (state_->executor.abandon()) {
    // Other ranks may never answer, and until the job ends a transport may write to these buffers.
    [[maybe_unused]] const State* abandoned = state_.release();
  }
}

bool Pipeline::step() {
  State& state = *state_;
  if (state.next == state.end) {
    flush();
    return false;
  }
  attach();
  state.tasks.context(state.next).signal = std::exchange(state.signal, 0);
  state.issue_turn(state.next);
  if (state.tasks.is_training()) state.model.count_step();
  state.report_until(state.next++);
  return true;
}

void Pipeline::flush() {
  state_->executor.run_all();
  state_->report_until(state_->next);
}

void Pipeline::detach() {
  flush();
  state_->is_attached = false;
}

void Pipeline::attach() {
  State& state = *state_;
  if (std::exchange(state.is_attached, true)) return;
  for (std::int64_t turn = state.next - state.lead; turn < state.next; ++turn)
    state.issue_turn(turn);
}

void Pipeline::signal(int level) {
  state_->signal = std::clamp(level, state_->signal, DenseParameters::ballot_size - 1);
}

const Timeline& Pipeline::timeline() const { return state_->timeline; }

}  // namespace sparsedist
