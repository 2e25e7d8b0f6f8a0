#include "lib/tables/tables.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "lib/kernels/parameters.hpp"
#include "lib/kernels/upload.hpp"
#include "lib/tables/hash_index.hpp"
#include "lib/tables/pruned_index.hpp"
#include "lib/tables/shard_sizes.hpp"
#include "mpi/error.hpp"

namespace sparsedist {
namespace {

Matrix weights_of(const ShardView& view) {
  if (view.rounded) return {view.rounded, view.row_count, view.dim, view.dim, Precision::bf16};
  return {view.rows.weights, view.row_count, view.dim, view.dim};
}

/// Whether its index may give an id no row of the shard itself.
bool has_strangers(const TableSpec& table) {
  return !table.compact && (table.collision_free || table.tail);
}

std::int64_t stranger_rows(const TableSpec& table, const Shard& shard) {
  return has_strangers(table) ? std::max<std::int64_t>(tail_of(table, shard).rows, 1) : 0;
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
               const std::optional<Optimizers>& optimizers, std::uint64_t seed,
               const std::filesystem::path& disk_folder)
    : held_{tables, optimizers.has_value()} {
  for (int t = 0; t < std::ssize(plan); ++t) {
    const auto& optimizer = held_.optimizers.emplace_back(optimizer_of(tables[t], optimizers));
    if (optimizer && std::ranges::count(rules_, *optimizer) == 0) rules_.push_back(*optimizer);

    const auto& shards = plan[t].shards;
    for (int index = 0; index < std::ssize(shards); ++index) {
      if (shards[index].rank != rank) continue;
      keys_ += shards[index].rows + stranger_rows(tables[t], shards[index]);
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
  make_views(seed);
  std::vector<ShardView*> on_host;
  on_host.reserve(places_.size());
  for (const int place : places_) on_host.push_back(&views_[place]);
  cache_ = std::make_unique<RowCache>(held_, on_host, disk_folder);
  device_views_ = uploaded(views_);

  std::vector<const ShardView*> on_device;
  on_device.reserve(places_.size());
  for (int number = 0; number < std::ssize(places_); ++number) on_device.push_back(view_of(number));
  if (is_compact) {
    indexes_.push_back(make_sorted_index(held_));
    return;
  }
  if (std::ranges::any_of(tables, [](const TableSpec& one) { return one.prune.has_value(); }))
    indexes_.push_back(std::make_unique<PrunedIndex>(held_, plan, on_device, *cache_));
  if (std::ranges::any_of(tables, [](auto& one) { return one.collision_free.has_value(); }))
    indexes_.push_back(std::make_unique<HashIndex>(held_, plan, on_device));
}

void Tables::make_views(std::uint64_t seed) {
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
    const TableSpec& table = held_.tables[shard.table];
    const auto rule = std::find(rules_.begin(), rules_.end(), held_.optimizers[shard.table]);
    places_.push_back(static_cast<int>(views_.size()));
    views_.push_back(
        {.dim = shard.columns,
         .rule = static_cast<int>(rule - rules_.begin()),
         .first_key = key,
         .row_count = static_cast<std::uint32_t>(shard.rows),
         .gradients = gradient_floats(shard) > 0 ? gradients : nullptr,
         .has_row_sums = held_.optimizer_type(shard.table) == OptimizerType::rowwise_adagrad,
         .first_column = shard.first_column,
         .first_row = shard.first_row,
         .start = table_random(table, seed),
         // Nothing would ever train the start of a frozen table's new key.
         .bound = table.collision_free && table.is_frozen ? 0 : table_bound(table),
         .rounding = {seed, "/rounding/" + table.name}});
    if (has_strangers(table)) add_tail_view(shard, seed);
    store_->locate(number++, &views_[places_.back()]);
    if (table.collision_free && !table.compact && !table.is_cached()) {  // free rows are saved too
      zero_bytes({}, weights_of(views_[places_.back()]).data,
                 shard.rows * shard.columns * element_bytes(table.precision));
    }
    shapes_.add(shard.columns);
    key += shard.rows + stranger_rows(table, shard);
    gradients += gradient_floats(shard);
  }
  shapes_.add(tail_shapes_);
}

void Tables::add_tail_view(const LocalShard& shard, std::uint64_t seed) {
  const TableSpec& table = held_.tables[shard.table];
  const Shard tail = tail_of(table, shard);
  ShardView view = views_.back();
  view.first_key += view.row_count;
  view.row_count = stranger_rows(table, shard);
  view.dim = tail.columns;
  view.first_row = tail.first_row;
  view.start = {seed, "/tails/" + table.name};
  view.rounding = {seed, "/tail_rounding/" + table.name};
  if (!table.tail) view.rule = -1;
  tail_shapes_.add(tail.columns);
  views_.push_back(view);
}

void Tables::visit_weights(int number, Access access, const Visit& visit) {
  const ShardView& view = views_[places_[number]];
  Matrix weights = weights_of(view);
  if (!view.slots) return visit(weights, view.first_row);

  const StateType type = view.rounded ? StateType::bfloat16 : StateType::float32;
  StateArray array{.type = type,
                   .parts = {{view.first_row, view.row_count, 0, view.dim, weights.data}}};
  cache_->vacate({&array, 1});
  const StateArray::Part& part = array.parts[0];
  const std::int64_t bytes = part.columns * element_bytes(type),
                     most = divide_up<std::int64_t>(1 << 20, bytes);
  DeviceBuffer<std::byte> piece(most * bytes);
  PinnedBuffer<std::byte> on_host(most * bytes);
  weights.data = piece.data();
  for (std::int64_t done = 0; done < part.rows; done += most) {
    weights.rows = std::min(most, part.rows - done);
    const Backing::Runs runs = part.runs(type, part.first_row + done, weights.rows);
    if (access == Access::read) {
      part.backing->read(runs, on_host.data());
      piece.assign({}, on_host);
    }
    visit(weights, part.first_row + done);
    if (access == Access::write) on_host.assign({}, piece);
    while (!is_idle({})) continue;
    if (access == Access::write) part.backing->write(runs, on_host.data());
  }
}

void Tables::initialize(const std::function<void()>& on_progress) {
  for (int number = 0; number < std::ssize(places_); ++number) {
    const TableSpec& table = held_.tables[held_.shards[number].table];
    const auto draw = [&](const ShardView& view, const Matrix& weights, std::int64_t first_row) {
      sparsedist::initialize({}, weights, {Initializer::Kind::uniform, view.bound}, view.start,
                             first_row, view.first_column);
      on_progress();
    };
    const ShardView& view = views_[places_[number]];
    if (table.tail) draw(view.tail(), weights_of(view.tail()), view.tail().first_row);
    if (!table.collision_free)
      visit_weights(number, Access::write, std::bind_front(draw, std::cref(view)));
  }
}

std::vector<std::uint32_t> Tables::changed_rows(int table, const TableStart& start,
                                                const std::function<void()>& on_progress) {
  const TableSpec& spec = held_.tables[table];
  std::vector<std::uint32_t> all((spec.rows + 31) / 32);
  for (int number = number_of(table, 0); number < number_of(table + 1, 0); ++number) {
    const LocalShard& shard = held_.shards[number];
    if (shard.is_copy()) continue;
    visit_weights(number, Access::read, [&](const Matrix& weights, std::int64_t first_row) {
      DeviceBuffer<std::uint32_t> words((first_row % 32 + weights.rows + 31) / 32);
      mark_changed_rows({}, weights, start.bound, table_random(spec, start.seed), first_row,
                        shard.first_column, words.data());
      std::int64_t at = first_row / 32;
      for (const std::uint32_t word : downloaded(words)) all[at++] |= word;
      on_progress();
    });
  }
  return all;
}

bool Tables::are_plain() const {
  return std::ranges::none_of(views_, [](auto& view) { return view.rounded || view.slots; }) &&
         views_.size() == places_.size();
}

bool Tables::admits() const { return std::ranges::any_of(indexes_, &KeyIndex::admits); }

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
  cache_->vacate(state);
  for (const auto& index : indexes_) std::ranges::move(index->state(), std::back_inserter(state));
  return state;
}

}  // namespace sparsedist
