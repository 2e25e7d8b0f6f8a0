#pragma once

#include <span>

#include "io/data/convert/crew.hpp"
#include "io/data/load/sample_set.hpp"
#include "lib/spec/schema.hpp"

namespace sparsedist {

/// Collective. Fits the knots of these `quantile` columns, and the centre and spread of these
/// tasks, on up to 131,072 values each, from all over the set.
void fit_on_survey(Crew& crew, const SampleSet& set, std::span<const int> columns,
                   std::span<const int> tasks, Schema& schema);

}  // namespace sparsedist
