#include "lib/pipeline/evaluate.hpp"

#include "lib/metrics/ranking_totals.hpp"
#include "lib/pipeline/pipeline.hpp"
#include "lib/pipeline/recommend.hpp"
#include "mpi/collectives.hpp"

namespace sparsedist {
namespace {

using Predictions = std::vector<double>;

Predictions predictions_of(const Schema& schema, const StepReport& step) {
  if (schema.retrieval()) return {step.outputs.begin(), step.outputs.begin() + step.batch.samples};
  Predictions rows(step.outputs.size());
  if (rows.empty()) return rows;
  const std::size_t row_width = rows.size() / step.batch.samples;
  const float* next = step.outputs.data();
  for (std::size_t first = 0; const TaskSpec& task : schema.tasks) {
    const TaskLoss rule(task);
    for (std::int64_t b = 0; b < step.batch.samples; ++b, next += rule.width()) {
      const double normaliser = rule.normaliser([&](int c) { return next[c]; });
      for (int c = 0; c < rule.width(); ++c)
        rows[b * row_width + first + c] = rule.prediction(next[c], normaliser);
    }
    first += rule.width();
  }
  return rows;
}

/// The pipeline drains before each gather, so one gather serves many batches, unless they are wide.
std::size_t batches_per_gather(const Schema& schema) {
  int width = 0;
  for (const TaskSpec& task : schema.tasks) width += task.width();
  return std::clamp(128 / std::max(width, 1), 1, 32);
}

/// Each batch whole, on rank 0. A batch's samples are in rank order, so in input order.
std::vector<Predictions> gather_batches(World& world, std::vector<Predictions> own) {
  std::vector<Predictions> batches(world.is_root() ? own.size() : 0);
  for (const auto& parts : gather(world, std::move(own))) {
    for (std::size_t i = 0; i < batches.size(); ++i)
      batches[i].insert(batches[i].end(), parts[i].begin(), parts[i].end());
  }
  return batches;
}

Evaluation evaluate_rankings(Model& model, BatchSource& queries, const Breakdown& breakdown) {
  const Schema& schema = model.graph().schema;
  const RetrievalSpec& spec = *schema.retrieval();
  RankingTotals totals(schema, breakdown);
  recommend(model, queries, {std::ranges::max(spec.cutoffs), spec.keeps_seen},
            [&](std::span<const Recommendation> batch) { totals.add(batch); });
  return totals.over_ranks(model.world());
}

}  // namespace

Evaluation evaluate(Model& model, BatchSource& source, const Breakdown& breakdown) {
  if (model.graph().schema.retrieval()) return evaluate_rankings(model, source, breakdown);
  EvaluationTotals totals(model.graph().schema, breakdown);
  const auto add = [&](const StepReport& report) { totals.add(report.batch, report.outputs); };
  Pipeline pipeline(model, source, {.schedule = evaluation_schedule(), .on_step = add});
  while (pipeline.step()) continue;
  return std::move(totals).over_ranks(model.world());
}

void predict(Model& model, BatchSource& source,
             const std::function<void(const Predictions&)>& write) {
  const Schema& schema = model.graph().schema;
  std::vector<Predictions> unwritten;
  const auto keep = [&](const StepReport& step) {
    unwritten.push_back(predictions_of(schema, step));
  };
  Pipeline pipeline(model, source, {.schedule = evaluation_schedule(), .on_step = keep});
  for (bool has_more = true; has_more;) {
    while (has_more && unwritten.size() < batches_per_gather(schema)) has_more = pipeline.step();
    pipeline.flush();
    std::ranges::for_each(gather_batches(model.world(), std::exchange(unwritten, {})), write);
  }
}

}  // namespace sparsedist
