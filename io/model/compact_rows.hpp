#pragma once

#include <cstdint>
#include <vector>

#include "io/hdf5/array_writer.hpp"
#include "io/model/stored_table.hpp"

namespace sparsedist {

/// Writes one table's chosen rows, with their ids, at `bits` bits a weight: 32, 8 or 4.
class CompactRowWriter {
 public:
  /// The arrays that hold `rows` of the table.
  static std::vector<ArrayLayout> arrays(const StoredTable& table, std::int64_t rows, int bits);
  static std::int64_t row_bytes(const StoredTable& table, int bits);

  /// The writer has those arrays from `first_array` on; this rank's rows begin at `first_row`.
  CompactRowWriter(ArrayWriter& writer, std::size_t first_array, std::int64_t first_row, int bits)
      : writer_(writer), first_array_(first_array), next_row_(first_row), bits_(bits) {}

  void add(const StoredTable::Row& row);
  void flush();

 private:
  void add_codes(std::span<const float> weights);

  ArrayWriter& writer_;
  std::size_t first_array_;
  std::int64_t next_row_;
  int bits_;
  std::vector<std::int64_t> ids_;
  std::vector<float> floats_;  ///< the weights, or each row's scale and bias
  std::vector<std::uint8_t> codes_;
};

}  // namespace sparsedist
