#pragma once

// What an evaluation finds. All is weighted by the samples' weights, and NaN where it is undefined.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lib/spec/task_spec.hpp"

namespace sparsedist {

enum class Metric {
  auc,
  gauc,
  logloss,
  ne,
  rmse,
  mae,
  calibration,
  accuracy,
  loss,
  hit,
  recall,
  ndcg,
  popular_hit,
  popular_recall,
  popular_ndcg
};
constexpr auto names(Metric) {
  return std::array{"auc",         "gauc",           "logloss",     "ne",  "rmse",   "mae",
                    "calibration", "accuracy",       "loss",        "hit", "recall", "ndcg",
                    "popular_hit", "popular_recall", "popular_ndcg"};
}

/// A metric, with the cut-off that those of retrieval have.
struct Measure {
  Measure(Metric which, int cutoff = 0) : metric(which), k(cutoff) {}
  static std::optional<Measure> named(std::string_view name);

  /// As in "auc" or "hit@10".
  std::string name() const;
  /// Whether it judges the most popular items, and not the model.
  bool is_baseline() const { return metric >= Metric::popular_hit; }
  /// For a measure of retrieval, the one that does.
  Measure baseline() const {
    return {from_name<Metric>(std::string("popular_") + name_of(metric)).value(), k};
  }
  auto operator<=>(const Measure&) const = default;

  Metric metric;
  int k;
};

/// Those that apply to the task.
std::vector<Measure> measures_of(const TaskSpec& task, bool has_groups);

/// One task's metrics over some samples.
struct Figures {
  /// NaN if it does not apply.
  double operator[](Measure measure) const;

  std::int64_t samples = 0;  ///< those that have a target
  std::map<Measure, double> values;
};

/// The means of samples with neighbouring predictions.
struct CurvePoint {
  double weight = 0;
  double predicted = 0;
  double observed = 0;
};

/// The samples that have one value in a column.
struct SegmentFigures {
  std::string column;
  std::string value;
  Figures figures;
};

struct TaskEvaluation {
  std::string name;
  TaskType type = TaskType::binary;
  Figures figures;
  std::vector<CurvePoint> curve;         ///< of calibration; none for multiclass
  std::vector<SegmentFigures> segments;  ///< column after column, the commonest values first
};

struct Evaluation {
  /// Without values, if there is no binary task.
  Figures of_first_binary_task() const;

  std::int64_t samples = 0;
  double loss =
      0;  ///< the weighted sum of the losses of the tasks that have samples; NaN for retrieval
  std::vector<TaskEvaluation> tasks;
};

}  // namespace sparsedist
