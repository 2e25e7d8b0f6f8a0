#pragma once

// From the trimmed text of a cell, or a stored number, to values. A refusal is an InputError that
// gives the cause, to which the caller adds the place.

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/data/data_spec.hpp"
#include "io/data/samples.hpp"

namespace sparsedist {

/// A decimal number, which may be infinite or NaN.
std::optional<double> to_number(std::string_view text);

/// The id that a table of that kind and size reads in `text`.
std::uint64_t parse_id(std::string_view text, IdKind kind, std::int64_t rows);
/// The same as `parse_id` of the integer's decimal text, but for `hex`, which keeps the value.
std::uint64_t integer_id(std::uint64_t bits, bool is_signed, IdKind kind, std::int64_t rows);

/// Refuse infinities, and for weights anything missing or negative.
double checked_dense(double value);
float checked_weight(double value);

class CellParser {
 public:
  explicit CellParser(const DataSpec& spec);

  bool is_missing(std::string_view text) const {
    if (text.empty()) return empty_is_missing_;
    return missing_initials_[static_cast<unsigned char>(text[0])] && is_listed_as_missing(text);
  }

  /// 1, 0 or -1.
  float label(std::string_view text) const;
  float label(double value) const;
  /// NaN if it is missing.
  double dense(std::string_view text) const;
  float weight(std::string_view text) const { return checked_weight(dense(text)); }
  /// Adds the cell's ids, and leaves the bag open.
  void add_ids(std::string_view text, const FeatureSpec& feature, IdColumn& bags) const;

 private:
  bool is_listed_as_missing(std::string_view text) const;
  static void add_list(std::string_view text, const FeatureSpec& feature, IdColumn& bags);

  std::vector<std::string> missing_;
  bool empty_is_missing_ = false;
  std::array<bool, 256> missing_initials_{};
  std::optional<double> at_least_;
  std::vector<std::string> positive_texts_;  ///< in lower case
  std::vector<double> positive_numbers_;
};

}  // namespace sparsedist
