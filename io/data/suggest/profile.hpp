#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <unordered_map>
#include <vector>

#include "io/data/convert/crew.hpp"
#include "io/data/read/cells.hpp"
#include "io/data/read/input.hpp"
#include "io/data/suggest/user_sample.hpp"

namespace sparsedist {

struct ValueCount {
  std::int64_t rows = 0;
  double number = std::numeric_limits<double>::quiet_NaN();  ///< what the text says, if it is one
};
using TextCounts = std::unordered_map<std::string, ValueCount>;

struct ColumnProfile {
  double distinct() const { return static_cast<double>(values.size()) * thinning; }

  std::string name;
  Mark mark = Mark::likely_point;
  /// But for missing values. Where there are too many, one in `thinning` is kept, by its hash.
  TextCounts values;
  std::uint64_t thinning = 1;
  std::size_t bytes = 0;  ///< that `values` takes
  std::int64_t present = 0;
  std::int64_t numbers = 0;  ///< cells that hold a finite one
  LabelCounts words;         ///< the other cells, as long as they are of a few kinds
  double lowest = std::numeric_limits<double>::infinity();
  double highest = -lowest;
  std::int64_t dates = 0;  ///< those of the numbers that are written as dates

  // Of the rows that the profile keeps:
  std::vector<std::uint32_t> kept_keys;  ///< see key_of
  std::vector<double> kept_numbers;      ///< NaN for any other cell
};

/// A hash of a cell; 0 if it is empty.
std::uint32_t key_of(std::string_view text);

/// What some files hold.
struct Profile {
  std::vector<std::string> column_names() const;

  std::vector<ColumnProfile> columns;
  std::int64_t rows = 0;
  double all_rows = 0;         ///< estimated, unless it equals `rows`
  std::int64_t kept_rows = 0;  ///< evenly spread over those read, and in their order
  Repeats repeats;             ///< none unless the rows are a log
};

/// Reads up to 256 MiB, from all over the inputs, in bounded memory. The first input names the
/// columns.
Profile profile_inputs(Crew& crew, const std::vector<Input>& inputs, const DataSpec& spec);

/// Whether the first row is a label, 13 numbers and 26 ids between tabs, with no header.
bool looks_like_criteo(const Input& input, const DataSpec& spec);

}  // namespace sparsedist
