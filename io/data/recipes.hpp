#pragma once

#include "io/data/convert/crew.hpp"
#include "io/data/data.hpp"
#include "io/data/recipe.hpp"

namespace sparsedist {

/// How a job's training and evaluation files are read, for one use.
struct Recipes {
  /// Collective, since recommending looks at which columns the input has.
  Recipes(Crew& crew, DataSpec job_spec, const DataOptions& options);

  DataSpec spec;  ///< the job's, of which a recipe may read only a part
  Recipe eval, train;
};

/// The feature whose bags in the catalogue can stand in for a history's column, or -1.
int catalogued_source(const DataSpec& spec, const FeatureSpec& history);

}  // namespace sparsedist
