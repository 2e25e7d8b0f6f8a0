#pragma once

#include <vector>

#include "io/data/convert/crew.hpp"
#include "io/data/load/sample_set.hpp"
#include "lib/spec/schema.hpp"

namespace sparsedist {

/// Collective. Sets the mean and deviation of the `standard` columns from the values that are
/// present. The result has the same bits on any number of ranks.
void fit_standard_columns(Crew& crew, const SampleSet& set, std::vector<DenseColumn>& columns);

}  // namespace sparsedist
