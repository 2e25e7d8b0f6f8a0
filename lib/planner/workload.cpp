#include "lib/planner/workload.hpp"

#include <algorithm>
#include <map>

#include "lib/graph/buffer_plan.hpp"
#include "lib/kernels/parameters.hpp"
#include "lib/optim/optimizer.hpp"

namespace sparsedist {
namespace {

/// A sample as it is staged: dense values, then an offset and the ids of each bag. Ids are
/// taken to be wide, since only the data can tell.
double staged_bytes(const Graph& graph) {
  std::map<std::string_view, double> bag_sizes;
  for (const TableSpec& table : graph.tables) bag_sizes[table.name] = table.ids_per_sample;
  double words = 2.0 + graph.schema.row_width();
  for (const auto& feature : graph.schema.features)
    words += (feature.weights < 0 ? 1 : 2) * (1 + bag_sizes[feature.table]);
  return words * sizeof(std::uint64_t);
}

}  // namespace

Workload::Workload(const Graph& graph, const Options& options)
    : batch(options.batch),
      precision(options.precision),
      batches_in_flight(std::ranges::max(options.schedule, {}, &ScheduleRow::batch).batch + 2),
      vectors_in_flight(find_row(options.schedule, Phase::embedding_lookup)->batch + 1) {
  for (const TableSpec& table : graph.tables) tables.push_back({table});

  double floats_per_parameter = precision == Precision::bf16 ? 1.5 : 1;
  if (options.optimizers) {
    table_optimizer = options.optimizers->tables.type;
    floats_per_parameter += 1.0 + state_floats(options.optimizers->dense.type, 1);
  }
  for (const Parameter& parameter : graph.parameters) {
    dense_parameters += round_up(parameter.padded_size(), DenseUpdate::granule);
  }
  dense_bytes = dense_parameters * floats_per_parameter * sizeof(float);

  const RetrievalSpec* retrieval = graph.schema.retrieval();
  const double draws = retrieval && is_training() ? graph.schema.draws() : 0;
  const auto rows_per_sample = [&](int index) {
    const RowSpace& space = graph.spaces[index];
    return space.rows_per_sample + (space.kind == RowSpace::items ? draws / batch : 0);
  };
  if (retrieval && is_training()) {  // every rank has all negatives, their gradient and some logits
    const Node& item = graph.nodes[graph.outputs.back().index];
    const double negatives = retrieval->in_batch ? batch * rows_per_sample(item.space) : draws;
    dense_bytes += negatives * (2 * item.width + 64) * sizeof(float);
  }

  const Stages stages = cut_at_exchanges(graph);
  const BufferPlan buffers = plan_buffers(graph, stages, precision, is_training());
  for (const Lookups* group : stages.groups()) {
    bool has_gradients = is_training() && group->updates_rows();
    for (const int index : group->nodes) {
      const Node& node = graph.nodes[index];
      const bool learns_weights = group->weighted && buffers.nodes[node.inputs[1]].has_gradient;
      TableDemand& table = tables[node.table()];
      const double bags = rows_per_sample(node.space);
      const double ids = node.space == sample_space ? graph.tables[node.table()].ids_per_sample : 1;
      table.lookups += bags;
      if (bags > 0)
        table.spec.ids_per_sample += (ids - table.spec.ids_per_sample) * (bags / table.lookups);
      table.weighted_lookups += bags * group->weighted;
      table.has_learned_weights |= learns_weights;
      has_gradients |= learns_weights;
    }
    ++lookup_groups;
    groups_with_gradients += has_gradients;
  }
  input_bytes = staged_bytes(graph);
  sample_bytes = batches_in_flight * input_bytes;
  for (int space = 0; const RowBytes row : buffers.spaces)
    sample_bytes += rows_per_sample(space++) * (row.arena + batches_in_flight * row.early);
}

OptimizerType Workload::optimizer_of(const TableSpec& table) const {
  if (!updates(table)) return OptimizerType::sgd;  // which has no state
  return table.optimizer ? table.optimizer->type : *table_optimizer;
}

bool Workload::can_split_columns(const TableSpec& table) const {
  return optimizer_of(table) != OptimizerType::rowwise_adagrad && !table.compact && !table.tail;
}

}  // namespace sparsedist
