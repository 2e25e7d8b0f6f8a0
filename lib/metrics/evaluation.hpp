#pragma once

// What an evaluation finds. All is weighted by the samples' weights, and NaN where it is undefined.

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "lib/spec/task_spec.hpp"

namespace sparsedist {

enum class Metric { auc, gauc, logloss, ne, rmse, mae, calibration, accuracy, loss };
constexpr auto names(Metric) {
  return std::array{"auc", "gauc",        "logloss",  "ne",  "rmse",
                    "mae", "calibration", "accuracy", "loss"};
}

/// Those that apply to the task.
std::vector<Metric> metrics_of(const TaskSpec& task, bool has_groups);

/// One task's metrics over some samples.
struct Figures {
  /// NaN if it does not apply.
  double operator[](Metric metric) const;

  std::int64_t samples = 0;  ///< those that have a target
  std::map<Metric, double> values;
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
  double loss = 0;  ///< the weighted sum of the losses of the tasks that have samples
  std::vector<TaskEvaluation> tasks;
};

}  // namespace sparsedist
