#include "lib/pipeline/model.hpp"

#include "lib/tables/pruned_index.hpp"

namespace sparsedist {

Model::Model(World& world, Transport& transport, Graph graph, ShardingPlan plan,
             ModelOptions options)
    : world_(world),
      transport_(transport),
      graph_(std::move(graph)),
      plan_(std::move(plan)),
      options_(options),
      dense_(graph_.parameters, options.precision,
             options.optimizers ? std::optional(options.optimizers->dense.type) : std::nullopt),
      tables_(graph_.tables, plan_, world.rank(), options.optimizers, options.seed) {
  if (options_.initialize) {
    dense_.initialize(options_.seed);
    tables_.initialize(options_.seed, [&] { world.poll(); });
  }
  world.wait([] { return is_idle({}); });
}

std::vector<StateArray> Model::state() {
  std::vector<StateArray> state = tables_.state();
  for (StateArray& array : dense_.state(!world_.is_root())) state.push_back(std::move(array));
  return state;
}

void Model::restored(std::int64_t steps, std::int64_t updates) {
  steps_ = steps;
  trained_rows_.reset();
  updates_ = updates;
  dense_.round_operands();
  world_.wait([] { return is_idle({}); });
}

std::shared_ptr<TrainedRows> Model::trained_rows() {
  if (!options_.initial_seed || updates() == 0) return nullptr;
  if (!trained_rows_)
    trained_rows_ =
        std::make_shared<TrainedRows>(world_, graph_.tables, tables_, *options_.initial_seed);
  return trained_rows_;
}

std::int64_t Model::bytes_of(const TableSpec& table, const Shard& shard) const {
  if (table.compact) return compact_bytes(table, shard);
  const OptimizerType type = options_.optimizers
                                 ? table.optimizer.value_or(options_.optimizers->tables).type
                                 : OptimizerType::sgd;
  return shard.rows * (shard.columns + state_floats(type, shard.columns)) *
             std::int64_t{sizeof(float)} +
         pruning_bytes(table, shard);
}

}  // namespace sparsedist
