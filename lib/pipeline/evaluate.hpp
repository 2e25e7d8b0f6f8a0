#pragma once

#include "lib/batch/batch.hpp"
#include "lib/metrics/click_metrics.hpp"
#include "lib/pipeline/model.hpp"

namespace sparsedist {

/// Runs the model over all of the source, changing nothing. Collective; every rank gets the result.
ClickMetrics evaluate(Model& model, BatchSource& source);

}  // namespace sparsedist
