#include "lib/metrics/criterion.hpp"

#include <cmath>

namespace sparsedist {
namespace {

std::vector<Criterion> all_criteria(std::span<const TaskSpec> tasks, bool has_groups) {
  std::vector<Criterion> all(1);
  for (const TaskSpec& task : tasks) {
    for (const Metric metric : metrics_of(task, has_groups)) all.push_back({task.name, metric});
  }
  return all;
}

}  // namespace

std::optional<Criterion> Criterion::find(const std::string& text, std::span<const TaskSpec> tasks,
                                         bool has_groups) {
  for (const Criterion& one : all_criteria(tasks, has_groups)) {
    if (text.empty() || text == one.name() || text == name_of(one.metric)) return one;
  }
  return std::nullopt;
}

std::vector<std::string> Criterion::choices(std::span<const TaskSpec> tasks, bool has_groups) {
  std::vector<std::string> texts;
  for (const Criterion& one : all_criteria(tasks, has_groups)) {
    if (tasks.size() > 1 || !one.task) {
      texts.push_back(one.name());
    } else if (one.metric != Metric::loss) {
      texts.emplace_back(name_of(one.metric));
    }
  }
  return texts;
}

std::string Criterion::name() const { return (task ? *task + '.' : "") + name_of(metric); }

double Criterion::value_in(const Evaluation& evaluation) const {
  if (!task) return evaluation.loss;
  const auto found = std::ranges::find(evaluation.tasks, *task, &TaskEvaluation::name);
  return found == evaluation.tasks.end() ? NAN : found->figures[metric];
}

double Criterion::badness(double value) const {
  using enum Metric;
  if (!std::isfinite(value)) return INFINITY;
  if (metric == calibration) return std::fabs(value - 1);
  return metric == auc || metric == gauc || metric == accuracy ? -value : value;
}

}  // namespace sparsedist
