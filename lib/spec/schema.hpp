#pragma once

#include <string>
#include <vector>

#include "lib/spec/names.hpp"

namespace sparsedist {

enum class DenseTransform { none, log, standard };
constexpr auto names(DenseTransform) { return std::array{"none", "log", "standard"}; }

struct DenseColumn {
  std::string name;
  DenseTransform transform = DenseTransform::none;
  double mean = 0;       ///< for `standard`, fitted on the training rows
  double deviation = 1;  ///< likewise; 1 for a constant column
};

/// A column of ids, as one table reads it.
struct Feature {
  std::string table;
  std::string column;
};

/// What every batch of a data set holds.
struct Schema {
  std::vector<DenseColumn> dense;
  std::vector<Feature> features;  ///< in table order, then in the order of each table's columns
};

}  // namespace sparsedist
