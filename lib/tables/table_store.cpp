#include "lib/tables/table_store.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "lib/kernels/parameters.hpp"
#include "lib/kernels/upload.hpp"
#include "mpi/error.hpp"

namespace sparsedist {

Random table_random(const TableSpec& table, std::uint64_t seed) {
  return {seed, "/tables/" + table.name};
}

float table_bound(const TableSpec& table) { return static_cast<float>(1 / std::sqrt(table.rows)); }

TableStore::TableStore(const std::vector<TableSpec>& tables, const ShardingPlan& plan, int rank,
                       std::optional<OptimizerType> optimizer)
    : tables_(tables), plan_(plan), optimizer_(optimizer.value_or(OptimizerType::sgd)) {
  if (!tables.empty() && tables[0].compact) compact_.emplace(tables, plan, rank);
  for (int table = 0; table < std::ssize(plan); ++table) {
    for (int index = 0; index < std::ssize(plan[table].shards); ++index) {
      const Shard& shape = plan[table].shards[index];
      if (shape.rank != rank) continue;
      keys_ += shape.rows;
      if (keys_ > most_rows_per_rank) {
        throw InputError(
            "with table '{}', rank {} would hold {} rows, but the limit is {}; use more ranks",
            tables[table].name, rank, keys_, most_rows_per_rank);
      }
      shards_.push_back(
          {table, index, shape, {compact_ ? 0 : shape.rows, shape.columns, optimizer_}});
      shapes_.add(shape.columns);
    }
  }
  make_views(optimizer.has_value());
}

bool TableStore::is_replica(const LocalShard& shard) const {
  const TablePlan& table = plan_[shard.table];
  return table.sharding == Sharding::data_parallel && table.shards.size() > 1;
}

void TableStore::make_views(bool is_trained) {
  const auto gradient_floats = [&](const LocalShard& shard) {
    return is_trained && is_replica(shard) ? shard.shape.rows * (shard.shape.columns + 1) : 0;
  };
  std::int64_t floats = 0;
  for (const LocalShard& shard : shards_) floats += gradient_floats(shard);
  replica_gradients_ = DeviceBuffer<float>(floats);
  zero_bytes({}, replica_gradients_.data(), replica_gradients_.bytes());

  float* gradients = replica_gradients_.data();
  std::uint32_t key = 0;
  for (LocalShard& shard : shards_) {
    const auto rows = static_cast<std::uint32_t>(shard.shape.rows);
    views_.push_back({shard.rows.view(), shard.shape.columns, key, rows,
                      gradient_floats(shard) > 0 ? gradients : nullptr});
    if (compact_) views_.back().compact = compact_->view_of(shard.table, shard.index);
    key += rows;
    gradients += gradient_floats(shard);
  }
  device_views_ = uploaded(views_);
}

void TableStore::initialize(std::uint64_t seed, const std::function<void()>& on_progress) {
  for (LocalShard& shard : shards_) {
    const TableSpec& table = tables_[shard.table];
    const Shard& shape = shard.shape;
    const Initializer uniform{Initializer::Kind::uniform, table_bound(table)};
    sparsedist::initialize({},
                           {shard.rows.view().weights, shape.rows, shape.columns, shape.columns},
                           uniform, table_random(table, seed), shape.first_row, shape.first_column);
    on_progress();
  }
}

std::vector<std::uint32_t> TableStore::changed_rows(int table, std::uint64_t seed) {
  const TableSpec& spec = tables_[table];
  std::vector<std::uint32_t> all((spec.rows + 31) / 32);
  for (LocalShard& shard : shards_) {
    if (shard.table != table || (is_replica(shard) && shard.index > 0)) continue;
    const Shard& shape = shard.shape;
    DeviceBuffer<std::uint32_t> words((shape.first_row % 32 + shape.rows + 31) / 32);
    mark_changed_rows({}, {shard.rows.view().weights, shape.rows, shape.columns, shape.columns},
                      table_bound(spec), table_random(spec, seed), shape.first_row,
                      shape.first_column, words.data());
    std::int64_t at = shape.first_row / 32;
    for (const std::uint32_t word : downloaded(words)) all[at++] |= word;
  }
  return all;
}

const ShardView* TableStore::view_of(int table, int shard) const {
  const auto found = std::ranges::lower_bound(
      shards_, std::pair(table, shard), {},
      [](const LocalShard& local) { return std::pair(local.table, local.index); });
  return device_views_.data() + (found - shards_.begin());
}

int TableStore::key_bits() const {
  return keys_ == 0 ? 0 : std::bit_width<std::uint64_t>(keys_ - 1);
}

void TableStore::update_replicas(Stream stream, const UpdateRule& rule) {
  for (const ShardView& view : views_) {
    if (view.gradients) update_replica(stream, rule, view);
  }
}

std::vector<StateArray> TableStore::state() {
  if (compact_) return compact_->state();
  const auto kinds = TrainableMatrix(0, 0, optimizer_).arrays();
  std::vector<StateArray> state;
  for (const TableSpec& table : tables_) {
    for (const auto& kind : kinds) {
      const bool is_weights = *kind.name == '\0';
      state.push_back(
          {.path = fmt::format("/tables/{}/{}", table.name, is_weights ? "weights" : kind.name),
           .shape = {table.physical_rows()},
           .is_training_state = !is_weights});
      if (!kind.is_per_row) state.back().shape.push_back(table.dim);
    }
  }
  for (LocalShard& shard : shards_) {
    StateArray* array = &state[shard.table * kinds.size()];
    for (const auto& local : shard.rows.arrays()) {
      array++->parts.push_back({.first_row = shard.shape.first_row,
                                .rows = shard.shape.rows,
                                .first_column = local.is_per_row ? 0 : shard.shape.first_column,
                                .columns = local.is_per_row ? 1 : shard.shape.columns,
                                .data = local.data,
                                .is_copy = is_replica(shard) && shard.index > 0});
    }
  }
  return state;
}

}  // namespace sparsedist
