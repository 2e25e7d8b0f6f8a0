#pragma once

// From the cells of Arrow's arrays to values, as cells.hpp does for text.

#include <cstdint>
#include <span>
#include <string>

#include "io/data/read/ids.hpp"
#include "io/data/read/targets.hpp"

namespace arrow {
class Array;
}

namespace sparsedist {

/// Cell `row` of `column`. A string is read as a text file's cell would be, and a null is missing.
class ParquetCell {
 public:
  ParquetCell(const arrow::Array& column, std::int64_t row);

  float label(const LabelReader& reader, LabelCounts& unlisted) const;
  double target(const TargetReader& reader, LabelCounts& seen) const;
  double weight(const NumberReader& reader) const;
  double dense(const NumberReader& reader) const;
  double time(const NumberReader& reader) const;
  /// Adds a value to each of the columns, from a list or from text.
  void add_vector(const NumberReader& reader, std::span<Array<double>> columns) const;
  /// Adds the ids of a value or a list, and leaves the bag open.
  void add_ids(const IdReader& reader, const Bag& bag) const;
  /// As a CSV file of the same table would have it.
  std::string text() const;

 private:
  enum class Kind { missing, signed_integer, unsigned_integer, real, text, bytes, list };

  template <class Typed>
  void take(const arrow::Array& column, std::int64_t row);
  double number() const;
  std::string number_text() const;

  const arrow::Array* column_;
  std::int64_t row_;
  Kind kind_ = Kind::missing;
  std::uint64_t integer_ = 0;
  double real_ = 0;
  std::string_view text_;
  const arrow::Array* items_ = nullptr;
  std::int64_t first_item_ = 0;
  std::int64_t item_count_ = 0;
};

}  // namespace sparsedist
