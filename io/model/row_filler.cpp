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
    target.is_given.resize(table.prune ? target.slots.rows * partitions_.ids_each : weights.rows);
  }
}

template <class T>
void RowFiller::write(const StateArray::Part& part, std::int64_t element,
                      std::span<const T> values) {
  const auto bytes = static_cast<std::int64_t>(values.size_bytes());
  if (staged_bytes_ + bytes > staged_.size()) flush();
  std::byte* staged = staged_.data() + std::exchange(staged_bytes_, staged_bytes_ + bytes);
  std::memcpy(staged, values.data(), bytes);
  copy_bytes(stream_.get(), static_cast<T*>(part.data) + element, staged, bytes);
}

void RowFiller::flush() {
  world_.wait([&] { return is_idle(stream_.get()); });
  staged_bytes_ = 0;
}

void RowFiller::write_row(const Target& target, std::int64_t row, std::span<const float> vector) {
  const StateArray::Part& part = target.weights;
  write(part, (row - part.first_row) * part.columns,
        vector.subspan(part.first_column, part.columns));
}

bool RowFiller::claim(Target& target, std::int64_t place) {
  const bool is_first = !target.is_given[place];
  target.is_given[place] = true;
  collided += !is_first && target.counts();
  return is_first;
}

void RowFiller::put(std::int64_t id, std::span<const float> vector) {
  for (Target& target : targets_) {
    const std::int64_t place = id - target.weights.first_row;
    if (table_.prune) {
      put_pruned(target, id, vector);
    } else if (place >= 0 && place < target.weights.rows && claim(target, place)) {
      write_row(target, id, vector);
    }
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
  write_row(target, row, vector);
  write<std::int64_t>(target.row_ids, row - target.row_ids.first_row, {&id, 1});
  write<std::int32_t>(target.slots, place, {&slot, 1});
  const float one_use = 1;  // or it would lose its row to any id that appears once
  write<float>(target.utility, place, {&one_use, 1});
}

void RowFiller::clear_fallbacks() {
  const std::vector<float> zeros(table_.dim);
  for (const Target& target : targets_) {
    for (std::int64_t local = 0; local < target.slots.rows; ++local)
      write_row(target, partitions_.first_row(target.slots.first_row + local), zeros);
  }
}

}  // namespace sparsedist
