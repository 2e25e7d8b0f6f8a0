#pragma once

// From the trimmed text of a cell, or a stored integer, to ids. Refusals are as in cells.hpp.

#include <cstdint>
#include <functional>
#include <string_view>

#include "io/data/read/cells.hpp"

namespace sparsedist {

/// The id of the integer's decimal text, but for `hex`, which keeps the value.
std::uint64_t integer_id(std::uint64_t bits, bool is_signed, IdKind kind, std::int64_t rows);

/// Calls `use` with each id of a list, as in "3|9" or, if it may be `bracketed`, "['a', 'b']".
void for_each_listed_id(std::string_view text, std::string_view separator, bool bracketed,
                        const std::function<void(std::string_view)>& use);

class IdReader {
 public:
  IdReader(const DataSpec& spec, const FeatureSpec& read)
      : feature(read),
        normalizes(spec.normalize),
        is_missing(spec, read.column, read.ids == IdKind::hash) {}

  std::uint64_t id_of(std::string_view text) const;
  /// Adds the cell's ids, and leaves the bag open.
  void add(std::string_view text, IdColumn& bags) const;

  FeatureSpec feature;
  bool normalizes;
  Mark mark = Mark::likely_point;
  Missing is_missing;
};

}  // namespace sparsedist
