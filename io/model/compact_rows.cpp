#include "io/model/compact_rows.hpp"

#include <algorithm>
#include <cmath>

namespace sparsedist {

std::vector<ArrayLayout> CompactRowWriter::arrays(const StoredTable& table, std::int64_t rows,
                                                  int bits) {
  const ArrayLayout ids{table.group() + "/ids", h5::Type::int64, {rows}};
  if (bits == 32)
    return {ids, {table.group() + "/weights", h5::Type::float32, {rows, table.dim()}}};
  return {ids,
          {table.group() + "/scale_bias", h5::Type::float32, {rows, 2}},
          {table.group() + "/codes", h5::Type::uint8, {rows, (table.dim() * bits + 7) / 8}}};
}

std::int64_t CompactRowWriter::row_bytes(const StoredTable& table, int bits) {
  std::int64_t bytes = 0;
  for (const ArrayLayout& array : arrays(table, 1, bits)) {
    bytes += h5::row_length(array.shape) * size_of(array.type);
  }
  return bytes;
}

void CompactRowWriter::add(const StoredTable::Row& row) {
  ids_.push_back(row.id);
  if (bits_ == 32) {
    floats_.insert(floats_.end(), row.weights.begin(), row.weights.end());
  } else {
    add_codes(row.weights);
  }
  if (floats_.size() * sizeof(float) + codes_.size() >= 1 << 20) flush();
}

void CompactRowWriter::add_codes(std::span<const float> weights) {
  const auto [low, high] = std::ranges::minmax(weights);
  const double step = (double{high} - low) / ((1 << bits_) - 1);
  floats_.insert(floats_.end(), {static_cast<float>(step), low});
  for (std::size_t column = 0; column < weights.size(); ++column) {
    const long code = step > 0 ? std::lrint((double{weights[column]} - low) / step) : 0;
    const std::size_t shift = column * bits_ % 8;
    if (shift == 0) codes_.push_back(0);
    codes_.back() |= code << shift;
  }
}

void CompactRowWriter::flush() {
  if (ids_.empty()) return;
  const std::int64_t rows = std::ssize(ids_);
  writer_.write(first_array_, next_row_, rows, ids_.data());
  writer_.write(first_array_ + 1, next_row_, rows, floats_.data());
  if (bits_ < 32) writer_.write(first_array_ + 2, next_row_, rows, codes_.data());
  next_row_ += rows;
  ids_.clear();
  floats_.clear();
  codes_.clear();
}

}  // namespace sparsedist
