// The tasks that bring a batch in and take it through the replicated part of the model.

#include <algorithm>
#include <ranges>

#include "lib/dense/call.hpp"
#include "lib/kernels/elementwise.hpp"
#include "lib/kernels/loss.hpp"
#include "lib/pipeline/step_tasks.hpp"
#include "mpi/replay.hpp"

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

/// Adds the nodes' tasks, and empties the list. On a CPU each node is a task, so that exchanges
/// advance between the layers. On a GPU all are one, which is replayed.
void StepTasks::add_pass(std::vector<int>& nodes, const Resources& writes, Pass pass) {
  const auto makes_ids = [&](int node) {
    return model_.graph().nodes[node].kind == ValueKind::ids;
  };
  for (auto first = nodes.begin(); first != nodes.end();) {
    // Launches that depend on the lengths of bags cannot be replayed.
    const bool is_replayed =
        !device_is_host() && !makes_ids(*first) && model_.graph().spaces.size() == 1;
    const auto end = is_replayed ? std::find_if(first, nodes.end(), makes_ids) : first + 1;
    const auto replays = std::make_shared<std::vector<Replay>>(is_replayed ? contexts_.size() : 0);
    add_work(row_, {batch_, dense_weights_}, writes,
             [=, this, run = std::vector(first, end)](Context& context, Stream stream) {
               const auto launch = [&] {
                 for (const int node : run) (context.frame.*pass)(stream, node);
               };
               if (!is_replayed || context.batch.samples == 0) return launch();
               Replay& replay = (*replays)[context.frame.step() % contexts_.size()];
               replay.run(stream, context.batch.samples, std::cref(launch));
             });
    first = end;
  }
  nodes.clear();
}

/// The ranks sum what each offers for a node. One without rows offers zeros.
void StepTasks::add_offer(int node, void (*offer)(const Call&), std::span<float> shared) {
  const Resources writes = row_ == Phase::dense_backward ? Resources{activations_, dense_gradients_}
                                                         : Resources{activations_};
  add_work(row_, {batch_, dense_weights_}, writes, [=](Context& context, Stream stream) {
    zero_bytes(stream, shared.data(), shared.size_bytes());
    if (const Call call{stream, context.frame, node}; call.rows().count > 0) offer(call);
  });
  add_all_reduce(row_, activations_, shared);
}

void StepTasks::add_forward() {
  add_work(row_, {batch_}, {activations_},
           [](Context& context, Stream) { context.frame.begin_dense_passes(); });
  std::vector<int> nodes;
  const auto add_nodes = [&] { add_pass(nodes, {activations_}, &Frame::forward); };
  for (const Stage& stage : workspace_.stages.forward) {
    if (const auto* group = std::get_if<Lookups>(&stage)) {
      add_nodes();
      add_arrival(groups_[group->number]);
      continue;
    }
    for (const int node : nodes_of(stage)) {
      if (workspace_.pools.contains(node)) {
        add_nodes();
        const AcrossRanks* across = model_.graph().nodes[node].op->across_ranks;
        add_offer(node, across->offer_forward, workspace_.pools[node].shared.span());
        add_work(row_, {}, {activations_, dense_weights_}, [=](Context& context, Stream stream) {
          across->merge_forward({stream, context.frame, node});
        });
      }
      nodes.push_back(node);
    }
  }
  add_nodes();
  add_outputs();
}

/// Sends them to the host in fp32, one after another.
void StepTasks::add_outputs() {
  std::span wanted(model_.graph().outputs);
  if (is_training()) wanted = wanted.first(model_.graph().schema.tasks.size());
  add_work(row_, {batch_}, {activations_}, [this, wanted](Context& context, Stream stream) {
    std::int64_t size = 0;
    for (const Named& output : wanted) {
      const Matrix value = context.frame.value(output.index);
      size += value.rows * value.columns;
    }
    outputs_.reset(size);
    for (float* next = outputs_.data(); const Named& output : wanted) {
      const Matrix value = context.frame.value(output.index);
      assign(stream, {{next, value.rows, value.columns, value.columns}}, value);
      next += value.rows * value.columns;
    }
    context.outputs.assign(stream, outputs_);
  });
}

/// Every rank gets all ranks' negatives, so that the loss does not depend on their number.
void StepTasks::add_negatives() {
  NegativePool& pool = workspace_.negatives;
  const auto offer = [this, &pool](Context& context, Stream stream) {
    const Graph& graph = model_.graph();
    const Splits& splits = context.exchanges[0].splits();
    pool.offer(stream, graph.schema, context.frame.value(graph.outputs.back().index),
               context.frame.items(), workspace_.rank, workspace_.ranks,
               [&](int rank) { return splits.targets_of(rank); });
  };
  add_work(row_, {batch_, groups_[0].messages}, {activations_}, offer);
  for (const NegativePool::Parts* parts : {&pool.vector_parts, &pool.candidate_parts}) {
    add_all_to_all(row_, Channel::dense, activations_, [parts](Context&) {
      return Transfer{parts->send, parts->receive};
    });
  }
}

void StepTasks::add_return_of_negatives() {
  NegativePool& pool = workspace_.negatives;
  add_all_reduce(row_, activations_, [&pool] { return pool.gradient_memory.span(); });
  add_work(row_, {batch_}, {activations_}, [this, &pool](Context& context, Stream stream) {
    const Graph& graph = model_.graph();
    pool.return_gradient(stream, context.frame.gradient(graph.outputs.back().index));
    copy_bytes(stream, context.own_loss.data(), workspace_.losses.at(graph.losses[0].index).value(),
               context.own_loss.bytes());
  });
}

/// Apart from the passes, since the global weight changes what they launch from step to step.
void StepTasks::add_losses() {
  const auto start_backward = [this](Context& context, Stream stream) {
    DenseParameters& parameters = workspace_.parameters;
    for (int task = 0; double& weight : context.frame.global_weights)
      weight = context.exchanges[0].splits().global_weight(task++);
    for (const Named& loss : model_.graph().losses) context.frame.backward(stream, loss.index);
    write_ballot(stream, parameters.ballot(), DenseParameters::ballot_size,
                 workspace_.loss_values.span(), context.signal);
  };
  add_work(row_, {batch_, groups_[0].messages}, {activations_, dense_gradients_}, start_backward);
}

void StepTasks::add_backward() {
  const bool retrieves = model_.graph().schema.retrieval() != nullptr;
  if (retrieves) add_negatives();
  add_losses();
  if (retrieves) add_return_of_negatives();
  std::vector<int> nodes;
  const auto add_nodes = [&] {
    add_pass(nodes, {activations_, dense_gradients_}, &Frame::backward);
  };
  for (const Stage& stage : std::views::reverse(workspace_.stages.forward)) {
    if (const auto* group = std::get_if<Lookups>(&stage)) {
      add_nodes();
      add_departure(groups_[group->number]);
      continue;
    }
    for (const int node : std::views::reverse(nodes_of(stage))) {
      if (!workspace_.buffers.nodes[node].has_gradient) continue;
      if (const auto pool = workspace_.pools.find(node); pool != workspace_.pools.end()) {
        add_nodes();
        auto& [shared, merged] = pool->second;
        add_offer(node, model_.graph().nodes[node].op->across_ranks->offer_backward,
                  shared.span().first(merged.size()));
      }
      nodes.push_back(node);
    }
  }
  add_nodes();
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
