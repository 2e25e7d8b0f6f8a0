#include "lib/kernels/loss.hpp"

#include "lib/dense/call.hpp"
#include "lib/ops/ops.hpp"

namespace sparsedist {
namespace {

void task_loss_backward(const Call& call) {
  const int index = call.node().setting<Named>("task").index;
  const Schema& schema = call.frame.graph().schema;
  const TaskSpec& task = schema.tasks[index];
  const StagedBatch& batch = call.frame.batch();
  const double weight = call.frame.global_weights[index];
  const double factor = task.weight * call.node().setting<double>("share");
  const LossTerms terms{.task = TaskLoss(task),
                        .outputs = call.input(0),
                        .labels = batch.labels(),
                        .targets = task.column < 0 ? nullptr : batch.dense() + task.column,
                        .target_stride = schema.row_width(),
                        .weights = batch.weights(),
                        .scale = weight > 0 ? factor / weight : 0};
  loss_backward(call.stream, terms, *call.input_gradient(0), call.loss());
}

void calibrated_forward(const Call& call) {
  fill(call.stream, call.output(), static_cast<float>(call.node().setting<double>("shift")));
  scale(call.stream, {call.output(), true}, call.input(0),
        static_cast<float>(call.node().setting<double>("slope")));
}

const OpDef calibrated_op{
    .name = "calibrated", .forward = calibrated_forward, .traits = {.can_widen = true}};
const OpDef loss_op{.name = "loss", .backward = task_loss_backward};

}  // namespace

Value calibrated(Value output, Calibration line) {
  const Settings settings{{"slope", line.slope}, {"shift", line.shift}};
  return output.tracer().add({.op = &calibrated_op, .settings = settings, .width = output.width()},
                             {output});
}

Value task_loss(Value output, int task, double share) {
  const Settings settings{{"task", Named{output.tracer().schema().tasks[task].name, task}},
                          {"share", share}};
  return output.tracer().add({.op = &loss_op, .settings = settings, .kind = ValueKind::loss},
                             {output});
}

}  // namespace sparsedist
