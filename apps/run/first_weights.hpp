#pragma once

#include "apps/run/start.hpp"
#include "lib/pipeline/model.hpp"

namespace sparsedist {

/// Whether any of the model's weights must be drawn at random, before give_first_weights.
bool needs_random_start(const Job& job, const Start& start);

/// Collective. Fills a new model from the stored one and from its tables' `init` files, and tells
/// it how its untrained rows are known.
void give_first_weights(Session& session, const Job& job, const Start& start, Model& model);

}  // namespace sparsedist
