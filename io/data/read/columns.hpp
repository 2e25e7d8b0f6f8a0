#pragma once

// A Recipe's columns: where an input has them, and how each is read.

#include <span>
#include <string>
#include <vector>

#include "io/data/read/ids.hpp"
#include "io/data/recipe.hpp"

namespace sparsedist {

/// Positions among an input's columns; -1 for none.
struct Columns {
  Columns() = default;
  /// The caller adds a refusal's place.
  Columns(std::span<const std::string> names, const Recipe& recipe);

  /// The label, the weight and the dense columns.
  std::vector<int> numeric() const;

  int label = -1;
  int weight = -1;
  std::vector<int> dense;
  std::vector<int> bags;
  std::vector<bool> is_used;
  std::vector<std::string> notes;
};

struct CellReaders {
  explicit CellReaders(const DataSpec& spec);

  LabelReader label;
  NumberReader weight;
  std::vector<NumberReader> dense;
  std::vector<IdReader> ids;
};

}  // namespace sparsedist
