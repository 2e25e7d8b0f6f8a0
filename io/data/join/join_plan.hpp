#pragma once

#include <string>
#include <vector>

#include "io/data/read/input.hpp"
#include "io/data/recipe.hpp"

namespace sparsedist {

/// The job's spec, as it applies to a side table's files.
DataSpec side_spec(const DataSpec& spec, const JoinSpec& join);
std::vector<Input> find_side_inputs(const DataSpec& spec, const JoinSpec& join);

/// What one table gives to the joined samples.
struct JoinPart {
  /// A spelled column of some part.
  struct Key {
    std::size_t part, column;
  };

  Recipe recipe;
  // For each of its Samples' columns, that of the joined ones; -1 for a mere key.
  std::vector<int> numbers, bags;
  // Of a side table:
  std::vector<std::size_t> own_keys;  ///< its bag columns
  std::vector<Key> sought_keys;       ///< the earlier parts' columns that they must equal
  std::vector<std::string> given;     ///< the names of the columns that it is read for
};

/// Divides a recipe among the main input, which is part 0, and the side tables, which have these
/// columns. Refuses a column that two side tables have.
std::vector<JoinPart> plan_joins(const Recipe& whole,
                                 const std::vector<std::vector<std::string>>& side_columns);

[[noreturn]] void refuse_column_in_both(const std::string& column, const std::string& one,
                                        const std::string& other);

}  // namespace sparsedist
