#include "io/data/join/side_table.hpp"

#include <array>

#include "io/data/scramble.hpp"

namespace sparsedist {
namespace {

struct RecordBag {
  std::int32_t size;
  h5::Type type;
};

template <class T>
void append_value(Array<std::byte>& bytes, const T& value) {
  std::memcpy(bytes.extend(sizeof value), &value, sizeof value);
}

template <class T>
T take_value(const std::byte*& bytes) {
  return element_at<T>(std::exchange(bytes, bytes + sizeof(T)), 0);
}

}  // namespace

std::uint64_t hash_of_key(std::span<const IdColumn* const> columns, std::int64_t i) {
  std::uint64_t hash = 0;
  for (const IdColumn* texts : columns) {
    const std::int64_t begin = texts->offsets[i], end = texts->offsets[i + 1];
    if (begin == end) return 0;
    hash = scramble(hash, end - begin);
    for (std::int64_t k = begin; k < end; ++k) hash = scramble(hash, texts->ids[k]);
  }
  return std::max<std::uint64_t>(hash, 1);
}

void pack_record(const Samples& samples, std::int64_t i, RowOrigin origin,
                 Array<std::byte>& bytes) {
  append_value(bytes, origin);
  append_value(bytes, samples.labels[i]);
  append_value(bytes, samples.weights[i]);
  for (const Array<double>& column : samples.dense) append_value(bytes, column[i]);
  for (const auto& [offsets, ids] : samples.features) {
    std::uint64_t bits = 0;
    for (std::int64_t k = offsets[i]; k < offsets[i + 1]; ++k) bits |= ids[k];
    const RecordBag bag{static_cast<std::int32_t>(offsets[i + 1] - offsets[i]),
                        narrowest_unsigned(bits)};
    append_value(bytes, bag);
    pack_numbers(bag.type, ids.data() + offsets[i], bag.size,
                 bytes.extend(bag.size * size_of(bag.type)));
  }
}

RowOrigin SideTable::unpack(const Array<std::byte>& record, Samples& samples) {
  const std::byte* bytes = record.data();
  const auto origin = take_value<RowOrigin>(bytes);
  samples.labels.push_back(take_value<float>(bytes));
  samples.weights.push_back(take_value<float>(bytes));
  for (Array<double>& column : samples.dense) column.push_back(take_value<double>(bytes));
  for (IdColumn& bags : samples.features) {
    const auto bag = take_value<RecordBag>(bytes);
    unpack_numbers(bag.type, bytes, bag.size, bags.ids.extend(bag.size));
    bytes += bag.size * size_of(bag.type);
    bags.close_bag();
  }
  return origin;
}

std::pair<SideTable::Slot, std::int64_t> SideTable::find(std::uint64_t hash) const {
  constexpr std::int64_t slot_bytes = sizeof(Slot);
  std::array<Slot, 8> run;
  for (std::int64_t first = scale_below(hash, layout_.slots);;) {
    const std::int64_t count = std::min(std::ssize(run), layout_.slots - first);
    const std::int64_t start = layout_.index_start + first * slot_bytes;
    file_.read(start, run.data(), count * slot_bytes);
    for (std::int64_t k = 0; k < count; ++k) {
      if (run[k].hash == hash || run[k].hash == 0) return {run[k], start + k * slot_bytes};
    }
    first = (first + count) % layout_.slots;
  }
}

SideTable::Slot SideTable::insert(const Slot& slot) const {
  const auto [found, position] = find(slot.hash);
  if (found.hash == 0) file_.write(position, &slot, sizeof slot);
  return found;
}

void SideTable::read(const Slot& slot, Array<std::byte>& record) const {
  record.resize(slot.size);
  file_.read(slot.position, record.data(), slot.size);
}

}  // namespace sparsedist
