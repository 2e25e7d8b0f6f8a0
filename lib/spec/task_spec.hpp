#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "lib/spec/names.hpp"

namespace sparsedist {

enum class TaskType { binary, rate, regression, multiclass, retrieval };
constexpr auto names(TaskType) {
  return std::array{"binary", "rate", "regression", "multiclass", "retrieval"};
}

enum class RegressionLoss { mse, huber, poisson };
constexpr auto names(RegressionLoss) { return std::array{"mse", "huber", "poisson"}; }

inline constexpr int most_tasks = 100;
inline constexpr int most_classes = 1000;

/// How a retrieval task tells a query's item from the others.
struct RetrievalSpec {
  bool in_batch = false;  ///< whether the global batch's other items are negatives
  int draws = 1024;       ///< from the catalogue, uniformly; a step's queries share them
  bool all = false;       ///< the whole catalogue, in place of both
  double temperature = 0.1;
  bool log_q = true;  ///< whether logits are corrected for how often an item is a negative
  /// Whether each event of a history predicts the next, so that a sample trains many places.
  bool every_place = false;
  std::vector<int> cutoffs{10};  ///< of its metrics
  bool keeps_seen = false;       ///< in evaluation

  // Bag columns of a batch, which hold numbers in the catalogue.
  /// In training the sample's item, after those of all but the first event of its history if
  /// `every_place`; there a sample without a history has none. In prediction the sample's item, if
  /// it is in the catalogue. A user's query has none.
  int targets = -1;
  int seen = -1;      ///< only for a user's query: ascending, each once
  int relevant = -1;  ///< likewise, of its held-out events, and no_item for each other item
};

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
  RetrievalSpec retrieval;

  /// Of the model's output.
  int width() const {
    return type == TaskType::multiclass ? std::max(2, static_cast<int>(classes.size())) : 1;
  }
};

}  // namespace sparsedist
