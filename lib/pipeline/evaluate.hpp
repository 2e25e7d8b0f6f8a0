#pragma once

#include <functional>

#include "lib/metrics/evaluation_totals.hpp"
#include "lib/pipeline/model.hpp"

namespace sparsedist {

/// Runs the model over all of the source, changing nothing. Collective; every rank gets the result.
Evaluation evaluate(Model& model, BatchSource& source, const Breakdown& breakdown = {});

/// Likewise. Rank 0 gets each whole batch's predictions, in order: a row for each sample, with the
/// tasks side by side, each as wide as its output.
void predict(Model& model, BatchSource& source,
             const std::function<void(const std::vector<double>&)>& write);

}  // namespace sparsedist
