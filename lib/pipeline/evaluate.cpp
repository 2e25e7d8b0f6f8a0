#include "lib/pipeline/evaluate.hpp"

#include <cmath>

#include "lib/metrics/click_totals.hpp"
#include "lib/pipeline/pipeline.hpp"
#include "mpi/collectives.hpp"

namespace sparsedist {
namespace {

/// The pipeline drains before each gather, so one gather serves many batches.
constexpr std::size_t batches_per_gather = 32;

using Probabilities = std::vector<float>;

Probabilities probabilities_of(std::span<const float> logits) {
  Probabilities probabilities;
  probabilities.reserve(logits.size());
  for (const double logit : logits)
    probabilities.push_back(static_cast<float>(1 / (1 + std::exp(-logit))));
  return probabilities;
}

/// Each batch whole, on rank 0. A batch's samples are in rank order, so in input order.
std::vector<Probabilities> gather_batches(World& world, std::vector<Probabilities> own) {
  std::vector<Probabilities> batches(world.is_root() ? own.size() : 0);
  for (const auto& parts : gather(world, std::move(own))) {
    for (std::size_t i = 0; i < batches.size(); ++i)
      batches[i].insert(batches[i].end(), parts[i].begin(), parts[i].end());
  }
  return batches;
}

}  // namespace

ClickMetrics evaluate(Model& model, BatchSource& source) {
  ClickTotals totals;
  const auto add = [&](const StepReport& report) {
    for (std::int64_t b = 0; b < report.batch.samples; ++b) {
      totals.add(report.outputs[b], report.batch.labels[b], report.batch.weights[b]);
    }
  };
  Pipeline pipeline(model, source, {.schedule = evaluation_schedule(), .on_step = add});
  while (pipeline.step()) continue;
  return std::move(totals).over_ranks(model.world());
}

void predict(Model& model, BatchSource& source,
             const std::function<void(const Probabilities&)>& write) {
  std::vector<Probabilities> unwritten;
  const auto keep = [&](const StepReport& step) {
    unwritten.push_back(probabilities_of(step.outputs));
  };
  Pipeline pipeline(model, source, {.schedule = evaluation_schedule(), .on_step = keep});
  for (bool has_more = true; has_more;) {
    while (has_more && unwritten.size() < batches_per_gather) has_more = pipeline.step();
    pipeline.flush();
    std::ranges::for_each(gather_batches(model.world(), std::exchange(unwritten, {})), write);
  }
}

}  // namespace sparsedist
