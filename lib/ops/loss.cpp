#include "lib/kernels/loss.hpp"

#include "lib/dense/call.hpp"
#include "lib/ops/ops.hpp"

namespace sparsedist {
namespace {

void click_loss_backward(const Call& call) {
  const StagedBatch& batch = call.frame.batch();
  const double weight = call.frame.global_weight;
  const LossTerms terms{call.input(0), batch.labels(), batch.weights(),
                        weight > 0 ? 1 / weight : 0};
  log_loss_backward(call.stream, terms, *call.input_gradient(0), call.loss());
}

const OpDef log_loss_op{.name = "log_loss", .backward = click_loss_backward};

}  // namespace

Value click_loss(Value logit) {
  return logit.tracer().add({.op = &log_loss_op, .kind = ValueKind::loss}, {logit});
}

}  // namespace sparsedist
