#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <unordered_map>
#include <vector>

#include "io/data/read/cells.hpp"
#include "io/data/read/input.hpp"

namespace sparsedist {

struct ValueCount {
  std::int64_t rows = 0;
  double labels = 0;  ///< their sum: a number, or 1 for the first text that the label had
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
};

/// What some text files hold.
struct Profile {
  std::vector<ColumnProfile> columns;
  int label = 0;
  std::int64_t rows = 0;
  double all_rows = 0;  ///< estimated, unless it equals `rows`
  double label_mean = 0, label_variance = 0;
};

/// Reads up to 256 MiB, from all over the inputs, in bounded memory. The first input names the
/// columns.
Profile profile_inputs(const std::vector<Input>& inputs, const DataSpec& spec);

/// Whether the first row is a label, 13 numbers and 26 ids between tabs, with no header.
bool looks_like_criteo(const Input& input, const DataSpec& spec);

}  // namespace sparsedist
