#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "lib/spec/names.hpp"
#include "lib/spec/task_spec.hpp"

namespace sparsedist {

enum class DenseTransform { none, log, standard, quantile };
constexpr auto names(DenseTransform) { return std::array{"none", "log", "standard", "quantile"}; }

struct DenseColumn {
  std::string name;
  DenseTransform transform = DenseTransform::none;
  double mean = 0;       ///< for `standard`, fitted on the training rows
  double deviation = 1;  ///< likewise; 1 for a constant column
  int element = -1;      ///< its place in a cell of several numbers, whose columns are neighbours
  // For `quantile`, likewise fitted:
  std::vector<double> knots;  ///< values that occur, ascending, about equally many rows apart
  std::vector<double> ranks;  ///< the share of values below each, with ties counting half
  double missing = 0;         ///< the share of rows without a value
};

/// A column of ids, as one table reads it.
struct Feature {
  std::string table;
  std::string column;
  /// If its ids are weighted, the bag column of a batch that has the bits of their float weights.
  int weights = -1;
};

/// What every batch of a data set holds.
struct Schema {
  std::vector<DenseColumn> dense;
  std::vector<Feature> features;  ///< in table order, then in the order of each table's columns
  std::vector<TaskSpec> tasks{{}};

  /// Of a row of Batch::dense: the dense columns, and then the targets.
  int row_width() const {
    return std::max(static_cast<int>(dense.size()), tasks.empty() ? 0 : tasks.back().column + 1);
  }
};

}  // namespace sparsedist
