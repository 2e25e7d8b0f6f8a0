#pragma once

#include <cstdint>

#include "lib/spec/names.hpp"

namespace sparsedist {

/// When a row that still holds its random start reads as a missing value.
enum class Untrained {
  never,         ///< the model learned with such rows as they are
  once_updated,  ///< since before the first update there are no others
  always         ///< some rows came from a file or from another model
};
constexpr auto names(Untrained) { return std::array{"never", "once_updated", "always"}; }

/// The random start of a table's rows, by which the untrained ones are known.
struct TableStart {
  Untrained is_missing = Untrained::never;
  std::uint64_t seed = 0;
  float bound = 0;

  bool hides_rows(std::int64_t updates) const {
    return is_missing == Untrained::always || (is_missing != Untrained::never && updates > 0);
  }
  bool operator==(const TableStart&) const = default;
};

}  // namespace sparsedist
