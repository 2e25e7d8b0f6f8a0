#include "lib/tables/tables.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "lib/kernels/parameters.hpp"
#include "lib/kernels/upload.hpp"
#include "lib/tables/pruned_index.hpp"
#include "mpi/error.hpp"

namespace sparsedist {
namespace {

Matrix weights_of(const ShardView& view) {
  return {view.rows.weights, view.row_count, view.dim, view.dim};
}

}  // namespace

Random table_random(const TableSpec& table, std::uint64_t seed) {
  return {seed, "/tables/" + table.name};
}

float table_bound(const TableSpec& table) {
  return static_cast<float>(table.scale.value_or(1 / std::sqrt(table.rows)));
}

std::optional<OptimizerSpec> optimizer_of(const TableSpec& table,
                                          const std::optional<Optimizers>& optimizers) {
  if (!optimizers || table.is_frozen) return std::nullopt;
  return table.optimizer.value_or(optimizers->tables);
}

Tables::Tables(const std::vector<TableSpec>& tables, const ShardingPlan& plan, int rank,
               const std::optional<Optimizers>& optimizers, std::uint64_t seed)
    : held_{tables, optimizers.has_value()} {
  for (int t = 0; t < std::ssize(plan); ++t) {
    const auto& optimizer = held_.optimizers.emplace_back(optimizer_of(tables[t], optimizers));
    if (optimizer && std::ranges::count(rules_, *optimizer) == 0) rules_.push_back(*optimizer);

    const auto& shards = plan[t].shards;
    for (int index = 0; index < std::ssize(shards); ++index) {
      if (shards[index].rank != rank) continue;
      keys_ += shards[index].rows;
      if (keys_ > most_rows_per_rank) {
        throw InputError(
            "with table '{}', rank {} would hold {} rows, but the limit is {}; use more ranks",
            tables[t].name, rank, keys_, most_rows_per_rank);
      }
      const bool is_replica = plan[t].sharding == Sharding::data_parallel && shards.size() > 1;
      held_.shards.push_back({shards[index], t, index, is_replica});
    }
  }
  const bool is_compact = !tables.empty() && tables[0].compact;
  store_ = is_compact ? make_quantised_store(held_) : make_resident_store(held_);
  make_views();
  if (is_compact) indexes_.push_back(make_sorted_index(held_));
  if (std::ranges::any_of(tables, [](const TableSpec& table) { return table.prune.has_value(); }))
    indexes_.push_back(std::make_unique<PrunedIndex>(held_, plan, view_of(0), seed));
}

void Tables::make_views() {
  const auto gradient_floats = [&](const LocalShard& shard) {
    return held_.optimizers[shard.table] && shard.is_replica ? shard.rows * (shard.columns + 1) : 0;
  };
  std::int64_t floats = 0;
  for (const LocalShard& shard : held_.shards) floats += gradient_floats(shard);
  replica_gradients_ = DeviceBuffer<float>(floats);
  zero_bytes({}, replica_gradients_.data(), replica_gradients_.bytes());

  float* gradients = replica_gradients_.data();
  std::uint32_t key = 0;
  for (int number = 0; const LocalShard& shard : held_.shards) {
    const auto rule = std::find(rules_.begin(), rules_.end(), held_.optimizers[shard.table]);
    views_.push_back({.dim = shard.columns,
                      .rule = static_cast<int>(rule - rules_.begin()),
                      .first_key = key,
                      .row_count = static_cast<std::uint32_t>(shard.rows),
                      .gradients = gradient_floats(shard) > 0 ? gradients : nullptr});
    store_->locate(number++, views_.back());
    shapes_.add(shard.columns);
    key += shard.rows;
    gradients += gradient_floats(shard);
  }
  device_views_ = uploaded(views_);
}

void Tables::initialize(std::uint64_t seed, const std::function<void()>& on_progress) {
  for (int number = 0; const LocalShard& shard : held_.shards) {
    const TableSpec& table = held_.tables[shard.table];
    sparsedist::initialize({}, weights_of(views_[number++]),
                           {Initializer::Kind::uniform, table_bound(table)},
                           table_random(table, seed), shard.first_row, shard.first_column);
    on_progress();
  }
}

std::vector<std::uint32_t> Tables::changed_rows(int table, const TableStart& start) const {
  const TableSpec& spec = held_.tables[table];
  std::vector<std::uint32_t> all((spec.rows + 31) / 32);
  for (int number = number_of(table, 0); number < number_of(table + 1, 0); ++number) {
    const LocalShard& shard = held_.shards[number];
    if (shard.is_copy()) continue;
    DeviceBuffer<std::uint32_t> words((shard.first_row % 32 + shard.rows + 31) / 32);
    mark_changed_rows({}, weights_of(views_[number]), start.bound, table_random(spec, start.seed),
                      shard.first_row, shard.first_column, words.data());
    std::int64_t at = shard.first_row / 32;
    for (const std::uint32_t word : downloaded(words)) all[at++] |= word;
  }
  return all;
}

int Tables::number_of(int table, int index) const {
  const auto place = [](const LocalShard& shard) { return std::pair(shard.table, shard.index); };
  const auto found = std::ranges::lower_bound(held_.shards, std::pair(table, index), {}, place);
  return static_cast<int>(found - held_.shards.begin());
}

bool Tables::moves_rows_after(std::int64_t step) const {
  return std::ranges::any_of(indexes_, [&](auto& index) { return index->moves_rows_after(step); });
}

Shards Tables::views(int rule) const {
  return {device_views_.data(), static_cast<int>(views_.size()), shapes_, rule};
}

int Tables::key_bits() const { return keys_ == 0 ? 0 : std::bit_width<std::uint64_t>(keys_ - 1); }

void Tables::update_replicas(Stream stream, int rule, const UpdateRule& update) {
  for (const ShardView& view : views_) {
    if (view.gradients && view.rule == rule) update_replica(stream, update, view);
  }
}

std::vector<StateArray> Tables::state() {
  std::vector<StateArray> state = store_->state();
  for (const auto& index : indexes_) std::ranges::move(index->state(), std::back_inserter(state));
  return state;
}

}  // namespace sparsedist
