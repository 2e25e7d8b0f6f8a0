#pragma once

// What a profile's kept rows say of how a column and a target go together.

#include <span>

#include "io/data/suggest/label_guess.hpp"

namespace sparsedist {

/// Whether the column all but settles the target: by one of a few values, by being there at all,
/// by a threshold, or as the same number in another unit.
bool gives_away(const ColumnProfile& column, const LabelGuess& target);

/// How a column of integers behaves, over all targets.
struct IntegerPattern {
  IntegerPattern(const ColumnProfile& column, std::span<const LabelGuess> targets);

  bool is_rough = false;    ///< neighbouring values' targets differ as much as any do
  bool has_trend = false;   ///< a target rises or falls with them
  bool is_erratic = false;  ///< neighbouring values are far from equally common
};

/// For each of the columns, the L2 penalty that suits a weight for each of its values: one over
/// the variance of those weights, in a linear model of all the columns together. Those that are
/// `binned` count by ranges of their numbers.
std::vector<double> fit_penalties(std::span<const ColumnProfile* const> columns,
                                  const std::vector<bool>& binned, const LabelGuess& target);

}  // namespace sparsedist
