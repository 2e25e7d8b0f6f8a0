#include "lib/metrics/evaluation.hpp"

#include <charconv>
#include <cmath>

namespace sparsedist {

std::optional<Measure> Measure::named(std::string_view name) {
  const std::size_t at = std::min(name.find('@'), name.size());
  const auto metric = from_name<Metric>(name.substr(0, at));
  if (!metric) return std::nullopt;
  Measure measure = *metric;
  if (at < name.size()) std::from_chars(name.data() + at + 1, name.data() + name.size(), measure.k);
  return measure;
}

std::string Measure::name() const {
  return name_of(metric) + (k > 0 ? '@' + std::to_string(k) : "");
}

std::vector<Measure> measures_of(const TaskSpec& task, bool has_groups) {
  using enum Metric;
  if (task.type == TaskType::retrieval) {
    std::vector<Measure> all;
    for (const int k : task.retrieval.cutoffs) {
      for (const Metric metric : {ndcg, hit, recall, popular_ndcg, popular_hit, popular_recall})
        all.emplace_back(metric, k);
    }
    return all;
  }
  if (task.type == TaskType::regression) return {rmse, mae, calibration, loss};
  if (task.type == TaskType::multiclass) return {logloss, accuracy, loss};
  std::vector<Measure> metrics{auc, gauc, logloss, ne, calibration, accuracy, loss};
  if (!has_groups) std::erase(metrics, gauc);
  if (task.type == TaskType::rate) std::erase(metrics, accuracy);
  return metrics;
}

double Figures::operator[](Measure measure) const {
  const auto found = values.find(measure);
  return found == values.end() ? NAN : found->second;
}

Figures Evaluation::of_first_binary_task() const {
  const auto task = std::ranges::find(tasks, TaskType::binary, &TaskEvaluation::type);
  return task == tasks.end() ? Figures{} : task->figures;
}

}  // namespace sparsedist
