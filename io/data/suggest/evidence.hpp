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

}  // namespace sparsedist
