#include "lib/pipeline/model.hpp"

#include "lib/tables/shard_sizes.hpp"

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
      tables_(graph_.tables, plan_, world.rank(), options.optimizers, options.seed,
              options.disk_folder) {
  if (options_.optimizers) dense_.share_gradients(world.rank(), transport);
  if (options_.initialize) {
    dense_.initialize(options_.seed);
    tables_.initialize([&] { world.poll(); });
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

void Model::set_starts(std::vector<TableStart> starts) {
  starts_ = std::move(starts);
  trained_rows_.reset();
}

std::shared_ptr<TrainedRows> Model::trained_rows() {
  if (!trained_rows_) trained_rows_ = find_trained_rows(false);
  return trained_rows_;
}

std::shared_ptr<TrainedRows> Model::find_trained_rows(bool only_if_frozen) {
  std::vector<std::optional<TableStart>> hiding(starts_.size());
  bool hides_any = false;
  for (std::size_t t = 0; t < hiding.size(); ++t) {
    const TableSpec& table = graph_.tables[t];
    // An index has its own rule for rare ids.
    if (table.has_partitions() || table.compact || !starts_[t].hides_rows(updates_)) continue;
    if (only_if_frozen && !table.is_frozen) continue;
    hiding[t] = starts_[t];
    hides_any = true;
  }
  return hides_any ? std::make_shared<TrainedRows>(world_, tables_, hiding) : nullptr;
}

std::int64_t Model::bytes_of(const TableSpec& table, const Shard& shard) const {
  if (table.compact) return compact_bytes(table, shard);
  const auto optimizer = optimizer_of(table, options_.optimizers);
  const OptimizerType type = optimizer ? optimizer->type : OptimizerType::sgd;
  return device_bytes(table, shard, type) + backing_bytes(table, shard, type);
}

}  // namespace sparsedist
