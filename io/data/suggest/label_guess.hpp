#pragma once

#include <string>
#include <vector>

#include "io/data/suggest/profile.hpp"

namespace sparsedist {

struct LabelGuess {
  LabelSpec spec;
  std::string reason;
  bool is_doubtful = false;  ///< the user should see the reason
  TaskType type = TaskType::binary;
  std::int64_t unlabelled = 0;       ///< rows whose label is missing or of no use
  std::vector<std::string> missing;  ///< all its spellings, unless the default ones will do
  /// For each of the profile's kept rows; NaN if missing. Of many classes, 1 for the commonest.
  std::vector<double> kept;
};

/// The task that `asked` for the column: under `binary`, whichever suits a label. `positive` is
/// what the user said, if anything. Throws InputError where it would have to guess which side is
/// which; the caller adds the place.
LabelGuess guess_label(const ColumnProfile& column, std::int64_t rows, TaskType asked,
                       const std::vector<std::string>& positive);

/// Such as "n/a" and a spreadsheet's errors.
bool stands_for_nothing(const std::string& text);
/// The spellings of a missing value in a column of numbers, or none if the default ones will do.
std::vector<std::string> missing_among_numbers(const ColumnProfile& column);

}  // namespace sparsedist
