#pragma once

#include <optional>
#include <span>
#include <string>

#include "lib/metrics/evaluation.hpp"

namespace sparsedist {

/// The metric by which one model is better than another.
struct Criterion {
  /// Reads `loss`, `TASK.METRIC`, or a bare metric, which means the first task that has it.
  /// No text means the loss or, for retrieval, NDCG at the first cut-off.
  static std::optional<Criterion> find(const std::string& text, std::span<const TaskSpec> tasks,
                                       bool has_groups);
  /// All that `find` accepts, each in one spelling.
  static std::vector<std::string> choices(std::span<const TaskSpec> tasks, bool has_groups);

  std::string name() const;
  double value_in(const Evaluation& evaluation) const;
  /// Lower for a better value, and infinite for an undefined one.
  double badness(double value) const;

  std::optional<std::string> task;  ///< none for the loss of all tasks
  Measure measure = Metric::loss;
};

}  // namespace sparsedist
