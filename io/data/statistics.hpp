#pragma once

#include <vector>

#include "io/data/convert/crew.hpp"
#include "io/data/load/sample_set.hpp"
#include "lib/spec/schema.hpp"

namespace sparsedist {

/// Collective. Gives the schema's columns and tasks their statistics: those that `stored` has for
/// them, and the others from the values present in `training`, if that is given. The result has
/// the same bits on any number of ranks.
void fit_statistics(Crew& crew, const SampleSet* training, const Schema& stored, Schema& schema);

}  // namespace sparsedist
