#pragma once

#include <functional>
#include <set>

#include "io/model/model_file.hpp"

namespace sparsedist {

/// The table that an array belongs to; nothing for a dense one.
std::optional<std::string> table_of(const StateArray& array);

/// Which of a new model's arrays a stored model fills.
struct Inheritance {
  using TableTest = std::function<bool(const std::string& table)>;

  /// All weights, or with `partly_from` those that the file has in their shape, of a table only if
  /// it passes that test. An optimiser's state comes with its weights, if the file has it.
  Inheritance(const ModelFile& file, const std::vector<StateArray>& state,
              const TableTest& partly_from = {});

  std::vector<StateArray> taken, fresh;
  std::set<std::string> tables;  ///< those that are taken
  std::int64_t updates;          ///< the age of the new model's state
};

}  // namespace sparsedist
