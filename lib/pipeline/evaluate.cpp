#include "lib/pipeline/evaluate.hpp"

#include "lib/metrics/click_totals.hpp"
#include "lib/pipeline/pipeline.hpp"

namespace sparsedist {

ClickMetrics evaluate(Model& model, BatchSource& source) {
  ClickTotals totals;
  const auto add = [&](const StepReport& report) {
    for (std::int64_t b = 0; b < report.batch.samples; ++b) {
      totals.add(report.logits[b], report.batch.labels[b], report.batch.weights[b]);
    }
  };
  Pipeline pipeline(model, source, {.schedule = evaluation_schedule(), .on_step = add});
  while (pipeline.step()) {
  }
  return std::move(totals).over_ranks(model.world());
}

}  // namespace sparsedist
