#pragma once

// From the trimmed text of a cell, or a stored number, to values. A refusal is an InputError that
// gives the cause, to which the caller adds the place.

#include <algorithm>
#include <bitset>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/data/data_spec.hpp"
#include "io/data/samples.hpp"

namespace sparsedist {

void expect_utf8(std::string_view text);

/// Refuse infinities, and for weights and times anything missing; for weights, negative too.
double checked_dense(double value);
float checked_weight(double value);
double checked_time(double value);

/// One column's spellings of a missing value.
class Missing {
 public:
  /// Among hashed ids `NA` is an id by default, since it may be North America or Namibia.
  Missing(const DataSpec& spec, const std::string& column, bool holds_names = false);

  bool operator()(std::string_view text) const {
    if (text.empty()) return has_empty_;
    return initials_[static_cast<unsigned char>(text[0])] && is_listed(text);
  }
  const std::vector<std::string>& spellings() const { return spellings_; }

 private:
  bool is_listed(std::string_view text) const;

  std::vector<std::string> spellings_;
  bool has_empty_ = false;
  std::bitset<256> initials_;
};

/// What is known of a column's decimal mark.
enum class Mark {
  point,
  comma,
  likely_point,  ///< nothing speaks of a comma: "1.734" is a fraction, but "1,734" is refused
  unknown        ///< both of those are refused
};

/// What most dense cells hold: up to four digits, read with no branch on their number. Otherwise
/// -1.
inline int small_whole_number(std::string_view text) {
  const std::size_t last = text.size() - 1;
  if (last > 3) return -1;
  unsigned whole = 0, largest = 0;
#pragma GCC unroll 4
  for (std::size_t place = 4; place-- > 0;) {
    const unsigned is_there = -static_cast<unsigned>(place <= last);
    const unsigned digit = static_cast<unsigned>(text[(last - place) & is_there] - '0') & is_there;
    whole = whole * 10 + digit;
    largest = std::max(largest, digit);
  }
  return largest <= 9 ? static_cast<int>(whole) : -1;
}

class NumberReader {
 public:
  NumberReader(const DataSpec& spec, const std::string& column);
  /// What the file shows, which counts unless the job gives `data.decimal`.
  void set_mark(Mark found);

  /// NaN if it is missing.
  double operator()(std::string_view text) const;
  /// Likewise, but a date gives its seconds since 1970.
  double or_date(std::string_view text) const {
    if (is_missing(text)) return NAN;
    const int small = small_whole_number(text);
    return small >= 0 ? small : any_number_or_date(text);
  }
  /// Only `quantile` columns do. In the others Parquet's dates count in days, as stored models
  /// need.
  bool takes_dates() const { return takes_dates_; }
  /// Of an event: a number or a date, which may not be missing.
  double time(std::string_view text) const;
  double time(double value) const;
  /// Nothing if it is no number under any mark.
  std::optional<double> number(std::string_view text) const;

  /// The numbers of a cell such as "[1, 2]" or "1 2". None if it is missing.
  void split_vector(std::string_view text, std::vector<std::string_view>& items) const;

  Missing is_missing;

 private:
  double any_number_or_date(std::string_view text) const;

  Mark mark_;
  bool is_given_;
  bool may_lack_times_;
  bool takes_dates_;
};

/// Refuses a vector that has some numbers, but not `width`.
void check_vector_size(std::size_t size, std::size_t width);

class LabelReader {
 public:
  /// `key` is where the job states the rule.
  LabelReader(const DataSpec& spec, const LabelSpec& label, std::string key = "data.label");

  /// 1, 0 or -1. A value that the job names on neither side gives 0, and is counted.
  float operator()(std::string_view text, LabelCounts& unlisted) const;
  float operator()(double value, LabelCounts& unlisted) const;

  NumberReader numbers;

 private:
  float side_of(const std::string& key, LabelCounts& unlisted) const;

  std::optional<double> at_least_;
  std::vector<std::string> positive_, negative_;  ///< as keys
  bool counts_others_;
  std::string key_;
};

/// The same for "Yes" and "yes", and for "2" and "2.0".
std::string label_key(std::string_view text);

/// Refuses the values that fit neither side, listing them. `place` names the inputs.
void check_unlisted_labels(const LabelSpec& label, const LabelCounts& unlisted,
                           const std::string& place, const std::string& key = "data.label");

}  // namespace sparsedist
