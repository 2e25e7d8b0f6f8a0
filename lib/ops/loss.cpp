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

const OpDef loss_op{.name = "loss", .backward = task_loss_backward};

}  // namespace

Value task_loss(Value output, int task, double share) {
  const Settings settings{{"task", Named{output.tracer().schema().tasks[task].name, task}},
                          {"share", share}};
  return output.tracer().add({.op = &loss_op, .settings = settings, .kind = ValueKind::loss},
                             {output});
}

}  // namespace sparsedist
