// The tasks that bring a batch in and take it through the replicated part of the model.
// Each node is a task of its own, so that on a CPU exchanges advance between the layers.

#include "lib/kernels/elementwise.hpp"
#include "lib/kernels/loss.hpp"
#include "lib/pipeline/step_tasks.hpp"

namespace sparsedist {

void StepTasks::add_load() {
  tasks_[row_].push_back({.phase = row_,
                          .lane = lane_,
                          .kind = Task::Kind::load,
                          .writes = {batch_},
                          .finish = [this](std::int64_t step) {
                            Context& loading = context(step);
                            // After a detach, the batch is still there.
                            if (loading.loaded_step != step && source_.try_take(loading.batch))
                              loading.loaded_step = step;
                            return loading.loaded_step == step;
                          }});
}

void StepTasks::add_copy() {
  add_work(row_, {}, {batch_}, [](Context& context, Stream stream) {
    context.frame.begin(stream, context.batch, context.loaded_step);
  });
}

void StepTasks::add_early_nodes() {
  add_work(row_, {}, {batch_}, [this](Context& context, Stream stream) {
    for (const int node : workspace_.stages.early_nodes) context.frame.forward(stream, node);
  });
}

void StepTasks::add_forward() {
  add_work(row_, {batch_}, {activations_},
           [](Context& context, Stream) { context.frame.begin_dense_passes(); });
  for (const Stage stage : workspace_.stages.forward) {
    if (stage.is_group) {
      add_arrival(groups_[stage.index]);
    } else {
      add_work(
          row_, {batch_, dense_weights_}, {activations_},
          [stage](Context& context, Stream stream) { context.frame.forward(stream, stage.index); });
    }
  }
  add_work(row_, {batch_}, {activations_}, [this](Context& context, Stream stream) {
    logits_.reset(context.batch.samples);
    assign(stream, {{logits_.data(), logits_.size(), 1, 1}},
           context.frame.value(model_.graph().logit()));
    context.logits.assign(stream, logits_);
  });
}

void StepTasks::add_backward() {
  add_work(row_, {batch_, groups_.front().messages}, {activations_, dense_gradients_},
           [this](Context& context, Stream stream) {
             DenseParameters& parameters = workspace_.parameters;
             const StagedBatch& batch = context.frame.batch();
             if (batch.samples() == 0) {  // then no node overwrites its gradients
               zero_bytes(stream, parameters.gradients_and_ballot().data(),
                          parameters.gradients_and_ballot().size_bytes());
             }
             const double weight = context.global_batch().weight;
             const LossTerms terms{logits_.data(), batch.labels(), batch.weights(), batch.samples(),
                                   weight > 0 ? 1 / weight : 0};
             log_loss_backward(stream, terms, context.frame.gradient(model_.graph().logit()),
                               loss_.data());
             write_ballot(stream, parameters.ballot(), DenseParameters::ballot_size, loss_.data(),
                          context.signal);
           });

  const std::vector<Stage>& forward = workspace_.stages.forward;
  for (auto stage = forward.rbegin(); stage != forward.rend(); ++stage) {
    const int index = stage->index;
    if (stage->is_group) {
      add_departure(groups_[index]);
    } else if (workspace_.buffers.nodes[index].has_gradient) {
      add_work(row_, {batch_, dense_weights_}, {activations_, dense_gradients_},
               [index](Context& context, Stream stream) { context.frame.backward(stream, index); });
    }
  }
}

void StepTasks::add_dense_update() {
  add_work(row_, {batch_}, {dense_weights_, dense_gradients_},
           [this](Context& context, Stream stream) {
             const Optimizers& optimizers = *model_.options().optimizers;
             workspace_.parameters.update(stream, rule_for(optimizers.dense, context),
                                          optimizers.clip_norm);
             copy_bytes(stream, context.ballot.data(), workspace_.parameters.ballot(),
                        context.ballot.bytes());
           });
}

}  // namespace sparsedist
