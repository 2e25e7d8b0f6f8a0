// The tasks that take a batch through the tables. Each states its phase, reads and writes.

#include <algorithm>

#include "lib/pipeline/step_tasks.hpp"

namespace sparsedist {

bool StepTasks::has_learned_weights(const Group& group) const {
  return std::ranges::any_of(group.lookups.nodes, [&](int node) {
    const auto& writes = workspace_.buffers.nodes[node].input_writes;
    return writes.size() == 2 && writes[1] != GradientWrite::none;
  });
}

void StepTasks::add_routing(Group& group) {
  add_work(Phase::input_post_proc,
           group.lookups.is_hoisted ? Resources{batch_} : Resources{batch_, activations_},
           {group.messages}, [g = group.lookups.number](Context& context, Stream stream) {
             context.exchanges[g].route(stream, context.frame);
           });
}

void StepTasks::add_splits_dist(Group& group) {
  add_all_to_all(Phase::input_splits_dist, Channel::ids, {}, {group.messages},
                 [g = group.lookups.number](Context& context) {
                   return context.exchanges[g].splits().transfer();
                 });
  add_work(Phase::input_splits_dist, {}, {group.messages},
           [g = group.lookups.number](Context& context, Stream stream) {
             context.exchanges[g].splits().fetch(stream);
           });
}

void StepTasks::add_data_dist(Group& group) {
  add_all_to_all(
      Phase::input_data_dist, Channel::ids, {}, {group.messages},
      [g = group.lookups.number](Context& context) { return context.exchanges[g].ids(); })
      .reads_on_host = true;
}

void StepTasks::add_lookup(Group& group) {
  add_work(Phase::embedding_lookup, {tables_}, {group.messages, group.vectors},
           [this, &group](Context& context, Stream stream) {
             VectorParcels& vectors =
                 group.vector_copies[context.frame.step() % group.vector_copies.size()];
             context.exchanges[group.lookups.number].pool(stream, vectors,
                                                          model_.options().precision);
           });
}

void StepTasks::add_output_dist(Group& group) {
  if (const int g = group.lookups.number; route_plans_[g].has_relays) {
    add_all_to_all(Phase::embedding_output_dist, Channel::embeddings, {}, {group.vectors},
                   [g](Context& context) { return context.exchanges[g].partial_sums(); });
    add_work(Phase::embedding_lookup, {group.messages}, {group.vectors},
             [g](Context& context, Stream stream) {
               context.exchanges[g].relay().add_partial_sums(stream);
             });
  }
  add_all_to_all(
      Phase::embedding_output_dist, Channel::embeddings, {}, {group.vectors},
      [g = group.lookups.number](Context& context) { return context.exchanges[g].vectors(); });
}

/// The group's place in the forward pass. One that was not hoisted makes its whole trip here.
void StepTasks::add_arrival(Group& group) {
  if (!group.lookups.is_hoisted) {
    add_routing(group);
    add_splits_dist(group);
    add_data_dist(group);
    add_lookup(group);
    add_output_dist(group);
  }
  add_work(Phase::embedding_lookup, {batch_, group.messages, group.vectors}, {activations_},
           [g = group.lookups.number](Context& context, Stream stream) {
             context.exchanges[g].combine(stream, context.frame);
           });
}

/// Its place in the backward pass. Learned weights need an answer before the pass can go on.
void StepTasks::add_departure(Group& group) {
  const int g = group.lookups.number;
  add_work(
      Phase::embedding_grad_dist, {batch_, group.messages, activations_}, {group.vectors},
      [g](Context& context, Stream stream) { context.exchanges[g].spread(stream, context.frame); });
  if (!has_learned_weights(group)) return;

  add_grad_dist(group);
  add_work(
      Phase::embedding_backward, {tables_, group.vectors}, {group.messages},
      [g](Context& context, Stream stream) { context.exchanges[g].differentiate_weights(stream); });
  add_all_to_all(Phase::embedding_grad_dist, Channel::embeddings, {}, {group.messages},
                 [g](Context& context) { return context.exchanges[g].weight_gradients(); });
  add_work(Phase::dense_backward, {batch_}, {group.messages, activations_},
           [g](Context& context, Stream stream) {
             context.exchanges[g].collect_weight_gradients(stream, context.frame);
           });
}

void StepTasks::add_grad_dist(Group& group) {
  add_all_to_all(
      Phase::embedding_grad_dist, Channel::embeddings, {}, {group.vectors},
      [g = group.lookups.number](Context& context) { return context.exchanges[g].gradients(); });
  if (const int g = group.lookups.number; route_plans_[g].has_relays) {
    add_work(Phase::embedding_backward, {group.messages}, {group.vectors},
             [g](Context& context, Stream stream) {
               context.exchanges[g].relay().share_gradients(stream);
             });
    add_all_to_all(Phase::embedding_grad_dist, Channel::embeddings, {}, {group.vectors},
                   [g](Context& context) { return context.exchanges[g].shared_gradients(); });
  }
}

void StepTasks::add_sort() {
  Resources messages;
  for (const Group& group : groups_) messages.push_back(group.messages);
  add_work(
      Phase::embedding_backward, messages, {sorted_uses_},
      [this](Context& context, Stream stream) { table_update_.sort(stream, context.exchanges); });
}

void StepTasks::add_table_update() {
  Tables& tables = model_.tables();
  Resources reads{sorted_uses_};
  for (const Group& group : groups_) reads.push_back(group.vectors);
  add_work(Phase::embedding_update, reads, {tables_, replica_gradients_},
           [this, &tables](Context& context, Stream stream) {
             for (int rule = 0; const OptimizerSpec& optimizer : tables.rules())
               table_update_.apply(stream, rule++, rule_for(optimizer, context),
                                   model_.options().precision);
           });

  if (tables.replica_gradients().empty()) return;
  add_all_reduce(Phase::embedding_grad_dist, replica_gradients_, tables.replica_gradients());
  add_work(Phase::embedding_update, {}, {tables_, replica_gradients_},
           [this, &tables](Context& context, Stream stream) {
             for (int rule = 0; const OptimizerSpec& optimizer : tables.rules())
               tables.update_replicas(stream, rule++, rule_for(optimizer, context));
           });
}

void StepTasks::add_learning() {
  if (model_.tables().indexes().empty()) return;
  Resources messages;
  for (const Group& group : groups_) messages.push_back(group.messages);
  add_work(Phase::embedding_prune, messages, {tables_}, [this](Context& context, Stream stream) {
    for (const LookupExchange& exchange : context.exchanges) exchange.count_keys(stream);
    for (const auto& index : model_.tables().indexes())
      index->learn(stream, context.frame.step() + 1);
  });
}

}  // namespace sparsedist
