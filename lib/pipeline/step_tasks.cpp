#include "lib/pipeline/step_tasks.hpp"

#include <algorithm>

namespace sparsedist {

StepTasks::StepTasks(Model& model, BatchSource& source, const Schedule& schedule, int contexts,
                     Timeline& timeline)
    : model_(model),
      source_(source),
      timeline_(timeline),
      workspace_(model.graph(), model.dense(), model.options().seed,
                 find_row(schedule, Phase::dense_backward) != nullptr, model.world().rank(),
                 model.world().size()),
      table_update_(model.tables()) {
  batch_ = new_resource(contexts);
  trained_rows_ = is_training() ? model.frozen_rows() : model.trained_rows();
  for (const Lookups* group : workspace_.stages.groups()) {
    // The largest buffers of a step, so no more copies than batches between lookup and update.
    const int copies =
        group->is_hoisted ? find_row(schedule, Phase::embedding_lookup)->batch + 1 : 1;
    groups_.push_back({{model.graph(), *group, model.plan(), model.tables(), trained_rows_.get(),
                        model.world().rank(), model.world().size()},
                       new_resource(contexts),
                       new_resource(copies),
                       std::vector<VectorParcels>(copies)});
    const auto numbers = static_cast<std::int64_t>(groups_.back().routes.most_numbers_per_sample() *
                                                   static_cast<double>(source.most_samples()));
    for (VectorParcels& copy : groups_.back().vector_copies)
      copy.routes.share(model.world(), model.transport(),
                        numbers * element_bytes(model.options().precision));
  }
  for (int i = 0; i < contexts; ++i) {
    Context& added = contexts_.emplace_back(workspace_);
    for (Group& group : groups_)
      added.exchanges.emplace_back(group.routes, added.frame, group.vector_copies);
  }

  found_keys_.reserve(groups_.size());
  for (const ScheduleRow& row : schedule) {
    enter_lane(row.lane);
    expand(row_ = row.phase);
    if (row.phase == Phase::input_data_dist) add_prefetch(schedule);
  }
  model.world().wait([] { return is_idle({}); });
}

void StepTasks::enter_lane(const std::string& name) {
  std::vector<std::string>& lanes = timeline_.lanes;
  lane_ = static_cast<int>(std::ranges::find(lanes, name) - lanes.begin());
  if (lane_ == std::ssize(lanes)) lanes.push_back(name);
}

void StepTasks::expand(Phase row) {
  const auto hoisted = [&](auto add) {
    for (Group& group : groups_) {
      if (group.routes.lookups.is_hoisted) (this->*add)(group);
    }
  };
  switch (row) {
    case Phase::load_batch:
      return add_load();
    case Phase::copy_batch_to_device:
      return add_copy();
    case Phase::input_post_proc:
      add_early_nodes();
      return hoisted(&StepTasks::add_routing);
    case Phase::input_splits_dist:
      return hoisted(&StepTasks::add_splits_dist);
    case Phase::input_data_dist:
      return hoisted(&StepTasks::add_data_dist);
    case Phase::embedding_lookup:
      return hoisted(&StepTasks::add_lookup);
    case Phase::embedding_output_dist:
      return hoisted(&StepTasks::add_output_dist);
    case Phase::dense_forward:
      return add_forward();
    case Phase::dense_backward:
      return add_backward();
    case Phase::embedding_grad_dist:
      for (Group& group : groups_) {
        if (group.routes.lookups.updates_rows() && !has_learned_weights(group))
          add_grad_dist(group);
      }
      return;
    case Phase::embedding_backward:
      if (!model_.tables().admits()) add_sort();
      return;
    case Phase::embedding_update:
      add_table_update();
      return add_learning();
    case Phase::dense_all_reduce:
      return add_all_reduce(row, dense_gradients_, model_.dense().gradients_and_ballot());
    case Phase::dense_optimizer_step:
      return add_dense_update();
    case Phase::embedding_prune:
    case Phase::embedding_prefetch:
      return;
  }
}

Resource StepTasks::new_resource(int copies) {
  return {std::exchange(resource_copies_, resource_copies_ + copies), copies};
}

Task& StepTasks::add_work(Phase phase, Resources reads, Resources writes, Work work) {
  return tasks_[row_].emplace_back(
      Task{.phase = phase,
           .lane = lane_,
           .reads = std::move(reads),
           .writes = std::move(writes),
           .start = [this, work = std::move(work)](std::int64_t step, Stream stream) {
             work(context(step), stream);
           }});
}

Task& StepTasks::add_exchange(Phase phase, Resource written,
                              std::function<Request(Context&, Stream)> start) {
  // One is enough: the task's lane does not move on until it is finished.
  const auto request = std::make_shared<Request>();
  Task& task = add_work(phase, {}, {written},
                        [request, start = std::move(start)](Context& context, Stream stream) {
                          *request = start(context, stream);
                        });
  task.kind = Task::Kind::exchange;
  task.finish = [this, request](std::int64_t) { return model_.transport().finish(*request); };
  return task;
}

void StepTasks::add_work(Phase phase, const Group& group, void (LookupExchange::*work)(Stream),
                         Resources reads, Resources writes) {
  add_work(phase, std::move(reads), std::move(writes),
           [work, &group](Context& context, Stream stream) {
             (context.exchanges[group.routes.lookups.number].*work)(stream);
           });
}

Task& StepTasks::add_all_to_all(Phase phase, const Group& group,
                                Transfer (LookupExchange::*transfer)(), Resource written) {
  const bool has_ids = phase == Phase::input_splits_dist || phase == Phase::input_data_dist;
  return add_all_to_all(phase, has_ids ? Channel::ids : Channel::embeddings, written,
                        [transfer, &group](Context& context) {
                          return (context.exchanges[group.routes.lookups.number].*transfer)();
                        });
}

Task& StepTasks::add_all_to_all(Phase phase, Channel channel, Resource written,
                                std::function<Transfer(Context&)> transfer) {
  return add_exchange(phase, written,
                      [=, this, transfer = std::move(transfer)](Context& context, Stream stream) {
                        const auto [send, receive, contents] = transfer(context);
                        for (int peer = 0; peer < std::ssize(send); ++peer) {
                          if (peer != model_.world().rank())
                            timeline_.bytes_sent[phase] += std::ssize(contents[peer]);
                        }
                        return model_.transport().all_to_all(channel, stream, send, receive);
                      });
}

void StepTasks::add_all_reduce(Phase phase, Resource resource, std::span<float> values) {
  add_all_reduce(phase, resource, [values] { return values; });
}

void StepTasks::add_all_reduce(Phase phase, Resource resource,
                               std::function<std::span<float>()> values) {
  add_exchange(phase, resource, [=, this, values = std::move(values)](Context&, Stream stream) {
    // What a ring sends, which is the least that any algorithm can.
    const std::int64_t ranks = model_.world().size();
    timeline_.bytes_sent[phase] +=
        2 * (ranks - 1) * static_cast<std::int64_t>(values().size_bytes()) / ranks;
    return model_.transport().all_reduce(Channel::dense, stream, values());
  });
}

UpdateRule StepTasks::rule_for(const OptimizerSpec& optimizer, const Context& context) const {
  const std::int64_t step = context.frame.step() + 1;
  return update_rule(*model_.options().optimizers, optimizer, step,
                     step + model_.updates() - model_.steps());
}

}  // namespace sparsedist
