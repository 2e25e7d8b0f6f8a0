#pragma once

// A Recipe's columns: where an input has them, and how each is read.

#include <span>
#include <string>
#include <vector>

#include "io/data/read/ids.hpp"
#include "io/data/read/targets.hpp"
#include "io/data/recipe.hpp"

namespace sparsedist {

/// Positions among an input's columns; -1 for none.
struct Columns {
  Columns() = default;
  /// The caller adds a refusal's place.
  Columns(std::span<const std::string> names, const Recipe& recipe);

  /// Those that hold one number a cell.
  std::vector<int> numeric() const;

  int label = -1;
  int weight = -1;
  int time = -1;
  std::vector<int> dense;
  std::vector<int> vectors;  ///< those of the dense ones that hold several numbers
  std::vector<int> targets;
  std::vector<int> bags;  ///< the features, and then the copied columns
  std::vector<int> spelled;
  std::vector<bool> is_used;
  std::vector<std::string> notes;
};

/// Refuses a target whose column is also named as an input.
void check_targets_are_hidden(const Recipe& recipe);

struct CellReaders {
  explicit CellReaders(const Recipe& recipe);

  Bag bag_of(std::size_t feature, Samples& samples) const {
    return {samples, feature, weight_columns[feature]};
  }

  LabelReader label;
  NumberReader weight;
  NumberReader time;
  std::vector<NumberReader> dense;
  std::vector<TargetReader> targets;
  std::vector<IdReader> ids;
  std::vector<int> weight_columns;
  std::vector<SpellingReader> spelled;
};

}  // namespace sparsedist
