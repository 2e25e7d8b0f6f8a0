#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "io/data/read/columns.hpp"
#include "io/data/read/input.hpp"
#include "io/data/read/row_reader.hpp"
#include "io/data/recipe.hpp"

namespace sparsedist {

/// What the top of a text file says about the rest.
struct Header {
  bool fits(std::span<const std::string_view> cells) const;
  /// Refuses a row with too few cells or too many. The caller adds the place.
  void check_width(std::span<const std::string_view> cells) const;

  std::vector<std::string> names;  ///< none if the file is empty
  std::int64_t lines = 0;          ///< above the first row
  /// The first row's number of cells, where it differs from the names' by trailing delimiters only.
  std::size_t other_width = 0;
  std::vector<std::string> notes;
  Columns columns;
};

/// Finds the delimiter and the columns, and leaves `reader` set to them, at the first row.
Header read_header(RowReader& reader, const Input& input, const Recipe& recipe);

}  // namespace sparsedist
