#include "lib/metrics/evaluation.hpp"

#include <cmath>

namespace sparsedist {

std::vector<Metric> metrics_of(const TaskSpec& task, bool has_groups) {
  using enum Metric;
  if (task.type == TaskType::regression) return {rmse, mae, calibration, loss};
  if (task.type == TaskType::multiclass) return {logloss, accuracy, loss};
  std::vector<Metric> metrics{auc, gauc, logloss, ne, calibration, accuracy, loss};
  if (!has_groups) std::erase(metrics, gauc);
  if (task.type == TaskType::rate) std::erase(metrics, accuracy);
  return metrics;
}

double Figures::operator[](Metric metric) const {
  const auto found = values.find(metric);
  return found == values.end() ? NAN : found->second;
}

Figures Evaluation::of_first_binary_task() const {
  const auto task = std::ranges::find(tasks, TaskType::binary, &TaskEvaluation::type);
  return task == tasks.end() ? Figures{} : task->figures;
}

}  // namespace sparsedist
