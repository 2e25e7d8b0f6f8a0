// The tasks that take a batch through the tables. Each states its phase, reads and writes.

#include <algorithm>

#include "lib/pipeline/step_tasks.hpp"

namespace sparsedist {

using Trip = LookupExchange;

bool StepTasks::has_learned_weights(const Group& group) const {
  return std::ranges::any_of(group.routes.lookups.nodes, [&](int node) {
    const auto& writes = workspace_.buffers.nodes[node].input_writes;
    return writes.size() > 1 && writes[1] != GradientWrite::none;
  });
}

/// Those whose tables are trained.
StepTasks::Resources StepTasks::of_groups(Resource Group::*resource) const {
  Resources all;
  for (const Group& group : groups_) {
    if (group.routes.lookups.is_trained) all.push_back(group.*resource);
  }
  return all;
}

void StepTasks::add_routing(Group& group) {
  const Resources reads =
      group.routes.lookups.is_hoisted ? Resources{batch_} : Resources{batch_, activations_};
  add_work(Phase::input_post_proc, group, &Trip::route, reads, {group.messages});
}

void StepTasks::add_splits_dist(Group& group) {
  add_all_to_all(Phase::input_splits_dist, group, &Trip::sizes, group.messages);
  add_work(Phase::input_splits_dist, group, &Trip::fetch_sizes, {}, {group.messages});
}

void StepTasks::add_data_dist(Group& group) {
  add_all_to_all(Phase::input_data_dist, group, &Trip::ids, group.messages).reads_on_host = true;
}

void StepTasks::add_lookup(Group& group) {
  const bool is_cached = model_.tables().cache().is_used() && !group.routes.lookups.nodes.empty();
  if (is_cached) add_hold({&group}, Wanted::found_now);
  add_work(Phase::embedding_lookup, {tables_}, {group.messages, group.vectors},
           [&group, is_cached](Context& context, Stream stream) {
             Trip& trip = context.exchanges[group.routes.lookups.number];
             if (!is_cached) trip.find_rows(stream);
             trip.pool(stream);
           });
}

void StepTasks::add_output_dist(Group& group) {
  if (group.routes.has_relays) {
    add_all_to_all(Phase::embedding_output_dist, group, &Trip::partial_sums, group.vectors);
    add_work(Phase::embedding_lookup, group, &Trip::add_partial_sums, {group.messages},
             {group.vectors});
  }
  add_all_to_all(Phase::embedding_output_dist, group, &Trip::vectors, group.vectors);
}

/// The group's place in the forward pass. One that was not hoisted makes its whole trip here.
void StepTasks::add_arrival(Group& group) {
  if (!group.routes.lookups.is_hoisted) {
    add_routing(group);
    add_splits_dist(group);
    add_data_dist(group);
    add_lookup(group);
    add_output_dist(group);
  }
  add_work(Phase::embedding_lookup, group, &Trip::combine, {batch_, group.messages, group.vectors},
           {activations_});
}

/// Its place in the backward pass. Learned weights need an answer before the pass can go on.
void StepTasks::add_departure(Group& group) {
  if (!group.routes.lookups.updates_rows() && !has_learned_weights(group)) return;
  add_work(Phase::embedding_grad_dist, group, &Trip::spread, {batch_, group.messages, activations_},
           {group.vectors});
  if (!has_learned_weights(group)) return;
  add_grad_dist(group);
  add_hold({&group}, Wanted::found_before);
  add_work(Phase::embedding_backward, group, &Trip::differentiate_weights, {tables_, group.vectors},
           {group.messages});
  add_all_to_all(Phase::embedding_grad_dist, group, &Trip::weight_gradients, group.messages);
  add_work(Phase::dense_backward, group, &Trip::collect_weight_gradients, {batch_},
           {group.messages, activations_});
}

void StepTasks::add_grad_dist(Group& group) {
  add_all_to_all(Phase::embedding_grad_dist, group, &Trip::gradients, group.vectors);
  if (!group.routes.has_relays) return;
  add_work(Phase::embedding_backward, group, &Trip::share_gradients, {group.messages},
           {group.vectors});
  add_all_to_all(Phase::embedding_grad_dist, group, &Trip::shared_gradients, group.vectors);
}

void StepTasks::add_sort() {
  if (model_.tables().rules().empty()) return;
  add_work(
      Phase::embedding_backward, of_groups(&Group::messages), {sorted_uses_},
      [this](Context& context, Stream stream) { table_update_.sort(stream, context.exchanges); });
}

void StepTasks::add_admission() {
  Resources writes = of_groups(&Group::messages);
  writes.push_back(tables_);
  add_work(Phase::embedding_prune, {}, writes, [this](Context& context, Stream stream) {
    for (const auto& index : model_.tables().indexes()) {
      found_keys_.clear();
      for (Trip& trip : context.exchanges) {
        trip.last_hold = 0;  // it has new rows
        const auto found = trip.keys_at(*index);
        if (found && trip.is_trained()) found_keys_.push_back(*found);
      }
      index->admit(stream, found_keys_);
    }
  });
}

void StepTasks::add_table_update() {
  Tables& tables = model_.tables();
  if (tables.rules().empty()) return;
  std::vector<const Group*> trained;
  for (const Group& group : groups_) {
    if (group.routes.lookups.updates_rows()) trained.push_back(&group);
  }
  if (tables.admits()) add_admission();
  add_hold(trained, Wanted::found_before);
  if (tables.admits()) {
    add_work(Phase::embedding_prune, {}, {tables_}, [&tables](Context&, Stream stream) {
      for (const auto& index : tables.indexes()) index->start_admitted(stream);
    });
    add_sort();  // only now are the rows known
  }
  Resources reads = of_groups(&Group::vectors);
  reads.push_back(sorted_uses_);
  add_work(Phase::embedding_update, reads, {tables_, replica_gradients_},
           [this, &tables](Context& context, Stream stream) {
             for (int rule = 0; const OptimizerSpec& optimizer : tables.rules())
               table_update_.apply(stream, rule++, rule_for(optimizer, context),
                                   model_.options().precision);
           });

  if (tables.replica_gradients().empty()) return;
  add_all_reduce(Phase::embedding_grad_dist, replica_gradients_, tables.replica_gradients());
  add_replica_hold();
  add_work(Phase::embedding_update, {}, {tables_, replica_gradients_},
           [this, &tables](Context& context, Stream stream) {
             for (int rule = 0; const OptimizerSpec& optimizer : tables.rules())
               tables.update_replicas(stream, rule++, rule_for(optimizer, context));
           });
}

void StepTasks::add_learning() {
  if (model_.tables().indexes().empty() || model_.tables().rules().empty()) return;
  const Resources messages = of_groups(&Group::messages);
  add_work(Phase::embedding_prune, messages, {tables_}, [this](Context& context, Stream stream) {
    for (const LookupExchange& exchange : context.exchanges) {
      if (exchange.is_trained()) exchange.count_keys(stream);
    }
    for (const auto& index : model_.tables().indexes())
      index->learn(stream, context.frame.step() + 1);
  });
}

}  // namespace sparsedist
