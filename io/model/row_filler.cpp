#include "io/model/row_filler.hpp"

#include <algorithm>
#include <cstring>

namespace sparsedist {

RowFiller::RowFiller(World& world, const TableSpec& table, std::span<const StateArray> state)
    : world_(world), table_(table), partitions_(Partitions::of(table)) {
  const auto parts_of = [&](const char* name) -> const std::vector<StateArray::Part>& {
    return std::ranges::find(state, "/tables/" + table.name + '/' + name, &StateArray::path)->parts;
  };
  for (const StateArray::Part& weights : parts_of("weights")) {
    const std::size_t shard = targets_.size();
    Target& target = targets_.emplace_back(Target{weights});
    if (table.prune) {
      target.row_ids = parts_of("row_ids")[shard];
      target.slots = parts_of("slots")[shard];
      target.utility = parts_of("utility")[shard];
      target.rows_used.resize(target.slots.rows);
    }
    if (table.tail) target.tail = parts_of("tail")[shard];
    if (table.collision_free) {
      target.keys = parts_of("keys")[shard];
      target.uses = parts_of("uses")[shard];
      target.probes = parts_of("probes")[shard];
      target.heads = parts_of("partitions")[shard];
      target.host_keys.resize(weights.rows, no_key);
      target.host_uses.resize(weights.rows);
      target.host_probes.resize(2 * weights.rows);
      target.host_heads.resize(target.heads.rows);
    }
    target.is_given.resize(table.prune ? target.slots.rows * partitions_.ids_each : weights.rows);
  }
}

template <class T>
void RowFiller::write(const StateArray::Part& part, std::int64_t element,
                      std::span<const T> values) {
  const auto bytes = static_cast<std::int64_t>(values.size_bytes());
  if (staged_bytes_ + bytes > staged_.size()) {
    flush();
    staged_.reset(std::max(bytes, staged_.size()));
  }
  std::byte* staged = staged_.data() + std::exchange(staged_bytes_, staged_bytes_ + bytes);
  std::memcpy(staged, values.data(), bytes);
  copy_bytes(stream_.get(), static_cast<T*>(part.data) + element, staged, bytes);
}

void RowFiller::flush() {
  world_.wait([&] { return is_idle(stream_.get()); });
  staged_bytes_ = 0;
}

void RowFiller::finish() {
  for (const Target& target : targets_) {
    if (!table_.collision_free) break;
    write<std::uint64_t>(target.keys, 0, target.host_keys);
    write<RowUse>(target.uses, 0, target.host_uses);
    write<std::uint32_t>(target.probes, 0, target.host_probes);
    write<PartitionHead>(target.heads, 0, target.host_heads);
  }
  flush();
}

void RowFiller::write_row(const StateArray::Part& part, std::int64_t row,
                          std::span<const float> vector) {
  const auto write_as = [&]<class T>(std::span<const T> values, StateType type) {
    if (part.backing) return part.backing->write(part.runs(type, row, 1), values.data());
    write(part, (row - part.first_row) * part.columns, values);
  };
  vector = vector.subspan(part.first_column, part.columns);
  if (table_.precision == Precision::fp32) return write_as(vector, StateType::float32);
  rounded_.assign(vector.begin(), vector.end());
  write_as(std::span<const Bf16>(rounded_), StateType::bfloat16);
}

bool RowFiller::claim(Target& target, std::int64_t place) {
  const bool is_first = !target.is_given[place];
  target.is_given[place] = true;
  collided += !is_first && target.counts();
  return is_first;
}

void RowFiller::put(std::uint64_t id, std::span<const float> vector) {
  const auto folded = static_cast<std::int64_t>(id % table_.rows);
  for (Target& target : targets_) {
    const std::int64_t place = folded - target.weights.first_row;
    if (table_.collision_free) {
      put_key(target, id, vector);
    } else if (table_.prune) {
      put_pruned(target, folded, vector);
    } else if (place >= 0 && place < target.weights.rows && claim(target, place)) {
      write_row(target.weights, folded, vector);
    }
  }
}

void RowFiller::put_key(Target& target, std::uint64_t key, std::span<const float> vector) {
  const std::int64_t local = partitions_.partition_of(key) - target.heads.first_row;
  if (local < 0 || local >= target.heads.rows) return;
  const PartitionRun run{nullptr, partitions_, target.heads.first_row, target.heads.rows,
                         target.weights.first_row};
  std::uint32_t* probes = target.host_probes.data();  // also in place of `waiting`, which is unused
  const HashPartition partition(
      {run, target.host_keys.data(), target.host_uses.data(), probes, probes}, local);
  std::int64_t& filled = target.host_heads[local].filled;
  if (partition.find(key) != HashPartition::nowhere) {
    collided += target.counts();
  } else if (filled == partition.rows) {
    without_row += target.counts();
  } else {
    partition.seat(key, filled, RowUse::of(1, 0));
    write_row(target.weights, run.skipped_rows + partition.first_row + filled++, vector);
  }
}

void RowFiller::put_pruned(Target& target, std::int64_t id, std::span<const float> vector) {
  const std::int64_t partition = id % partitions_.count;
  const std::int64_t local = partition - target.slots.first_row;
  const std::int64_t place = local * partitions_.ids_each + id / partitions_.count;
  if (local < 0 || local >= target.slots.rows || !claim(target, place)) return;
  const std::int32_t slot = target.rows_used[local] + 1;  // after the fallback
  const std::int64_t row = partitions_.first_row(partition) + slot;
  if (row == partitions_.first_row(partition + 1)) {
    without_row += target.counts();
    return;
  }
  target.rows_used[local] = slot;
  write_row(target.weights, row, vector);
  write<std::int64_t>(target.row_ids, row - target.row_ids.first_row, {&id, 1});
  write<std::int32_t>(target.slots, place, {&slot, 1});
  const float one_use = 1;  // or it would lose its row to any id that appears once
  write<float>(target.utility, place, {&one_use, 1});
}

void RowFiller::clear_fallbacks() {
  const std::vector<float> zeros(table_.dim);
  for (const Target& target : targets_) {
    for (std::int64_t local = 0; local < target.slots.rows; ++local)
      write_row(target.weights, partitions_.first_row(target.slots.first_row + local), zeros);
    for (std::int64_t row = 0; row < target.tail.rows; ++row)
      write_row(target.tail, target.tail.first_row + row, zeros);
  }
}

}  // namespace sparsedist
