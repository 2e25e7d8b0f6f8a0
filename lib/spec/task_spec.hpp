#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "lib/spec/names.hpp"

namespace sparsedist {

enum class TaskType { binary, rate, regression, multiclass };
constexpr auto names(TaskType) { return std::array{"binary", "rate", "regression", "multiclass"}; }

enum class RegressionLoss { mse, huber, poisson };
constexpr auto names(RegressionLoss) { return std::array{"mse", "huber", "poisson"}; }

inline constexpr int most_tasks = 100;
inline constexpr int most_classes = 1000;

/// Something to predict. The default is the task of `data.label`.
struct TaskSpec {
  std::string name = "prediction";
  TaskType type = TaskType::binary;
  RegressionLoss loss = RegressionLoss::mse;
  double weight = 1;
  /// Empty until the data is open, unless the job lists them. A target is a place among them.
  std::vector<std::string> classes;
  /// Of its target within a row of Batch::dense; -1 for Batch::labels.
  int column = -1;
  // Of the target, fitted on the training rows. Under `huber`, their robust kin.
  double mean = 0;
  double deviation = 1;

  /// Of the model's output.
  int width() const {
    return type == TaskType::multiclass ? std::max(2, static_cast<int>(classes.size())) : 1;
  }
};

}  // namespace sparsedist
