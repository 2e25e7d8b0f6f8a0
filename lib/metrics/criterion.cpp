#include "lib/metrics/criterion.hpp"

#include <cmath>

namespace sparsedist {
namespace {

std::vector<Criterion> all_criteria(std::span<const TaskSpec> tasks, bool has_groups) {
  std::vector<Criterion> all(tasks.empty() || tasks[0].type != TaskType::retrieval ? 1 : 0);
  for (const TaskSpec& task : tasks) {
    for (const Measure measure : measures_of(task, has_groups)) {
      if (!measure.is_baseline()) all.push_back({task.name, measure});
    }
  }
  return all;
}

}  // namespace

std::optional<Criterion> Criterion::find(const std::string& text, std::span<const TaskSpec> tasks,
                                         bool has_groups) {
  for (const Criterion& one : all_criteria(tasks, has_groups)) {
    if (text.empty() || text == one.name() || text == one.measure.name()) return one;
  }
  return std::nullopt;
}

std::vector<std::string> Criterion::choices(std::span<const TaskSpec> tasks, bool has_groups) {
  std::vector<std::string> texts;
  for (const Criterion& one : all_criteria(tasks, has_groups)) {
    if (tasks.size() > 1 || !one.task) {
      texts.push_back(one.name());
    } else if (one.measure != Metric::loss) {
      texts.push_back(one.measure.name());
    }
  }
  return texts;
}

std::string Criterion::name() const { return (task ? *task + '.' : "") + measure.name(); }

double Criterion::value_in(const Evaluation& evaluation) const {
  if (!task) return evaluation.loss;
  const auto found = std::ranges::find(evaluation.tasks, *task, &TaskEvaluation::name);
  return found == evaluation.tasks.end() ? NAN : found->figures[measure];
}

double Criterion::badness(double value) const {
  using enum Metric;
  if (!std::isfinite(value)) return INFINITY;
  const Metric metric = measure.metric;
  if (metric == calibration) return std::fabs(value - 1);
  return metric == auc || metric == gauc || metric == accuracy || measure.k > 0 ? -value : value;
}

}  // namespace sparsedist
