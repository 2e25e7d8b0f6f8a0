#pragma once

#include "io/data/convert/crew.hpp"
#include "io/data/load/sample_set.hpp"

namespace sparsedist {

/// Collective. Marks the `count` rows that are latest by a column of numbers; among equal times,
/// the last. The ranks read that column a few times over, and keep only the marks.
MarkedRows latest_rows(Crew& crew, const DataFiles& files, std::size_t column, std::int64_t count);

}  // namespace sparsedist
