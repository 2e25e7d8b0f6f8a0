#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "lib/spec/catalogue.hpp"
#include "lib/spec/names.hpp"
#include "lib/spec/task_spec.hpp"

namespace sparsedist {

enum class DenseTransform { none, log, standard, quantile };
constexpr auto names(DenseTransform) { return std::array{"none", "log", "standard", "quantile"}; }

struct DenseColumn {
  std::string name;
  DenseTransform transform = DenseTransform::none;
  double mean = 0;       ///< for `standard`, fitted on the training rows
  double deviation = 1;  ///< likewise; 1 for a constant column
  int element = -1;      ///< its place in a cell of several numbers, whose columns are neighbours
  // For `quantile`, likewise fitted:
  std::vector<double> knots;  ///< values that occur, ascending, about equally many rows apart
  std::vector<double> ranks;  ///< the share of values below each, with ties counting half
  double missing = 0;         ///< the share of rows without a value
  bool is_of_item = false;    ///< see Feature
};

/// A column of ids, as one table reads it.
struct Feature {
  std::string table;
  std::string column;
  /// If its ids are weighted, the bag column of a batch that has the bits of their float weights.
  int weights = -1;
  // Under a retrieval task:
  bool is_of_item = false;  ///< it describes the item, and so only the item tower may read it
  bool is_user_id = false;  ///< its bag is empty for a user whom training never saw

  /// If it is a history, its bag has the ids of the user's earlier events, oldest first.
  struct History {
    std::string of;   ///< the events' column
    int length = 0;   ///< the most events; all histories of one length have the same ones
    int counts = -1;  ///< the bag column that says, for each event, how many of the ids are its
    int times = -1;   ///< the one with the bits of each event's time, a double; -1 if there is none
  } history;

  bool is_history() const { return history.length > 0; }
};

/// What every batch of a data set holds.
struct Schema {
  std::vector<DenseColumn> dense;
  std::vector<Feature> features;  ///< in table order, then in the order of each table's columns
  std::vector<TaskSpec> tasks{{}};
  std::shared_ptr<const Catalogue> catalogue;  ///< of a retrieval task, once the data is open

  /// Null unless that is the task. It has no others beside it.
  const RetrievalSpec* retrieval() const {
    return !tasks.empty() && tasks[0].type == TaskType::retrieval ? &tasks[0].retrieval : nullptr;
  }

  /// How many negatives a step of retrieval takes from the catalogue.
  std::int64_t draws() const {
    if (!retrieval()->all) return retrieval()->draws;
    return catalogue ? catalogue->size() : 0;
  }

  /// Of a row of Batch::dense: the dense columns, and then the targets.
  int row_width() const {
    return std::max(static_cast<int>(dense.size()), tasks.empty() ? 0 : tasks.back().column + 1);
  }
};

}  // namespace sparsedist
