#pragma once

#include <functional>

#include "lib/batch/batch.hpp"
#include "lib/metrics/click_metrics.hpp"
#include "lib/pipeline/model.hpp"

namespace sparsedist {

/// Runs the model over all of the source, changing nothing. Collective; every rank gets the result.
ClickMetrics evaluate(Model& model, BatchSource& source);

/// Likewise. Rank 0 gets each whole batch's probabilities, in order.
void predict(Model& model, BatchSource& source,
             const std::function<void(const std::vector<float>&)>& write);

}  // namespace sparsedist
