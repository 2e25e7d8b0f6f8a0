#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "lib/spec/task_spec.hpp"

namespace sparsedist {

/// A column of predictions, and where a row of the tasks' predictions has its value.
struct PredictedColumn {
  enum Kind { probability, value, likeliest_class };

  std::string name;
  Kind kind = probability;
  int place = 0;
  std::vector<std::string> classes;  ///< whose probabilities start at `place`
};

/// NAME for each task, and after a multiclass one NAME.CLASS for each class.
std::vector<PredictedColumn> predicted_columns(std::span<const TaskSpec> tasks);

/// Writes predictions in order, a batch at a time. The file appears only on `commit`.
class PredictionWriter {
 public:
  virtual ~PredictionWriter() = default;

  /// `predictions` has `rows` rows, and `cells` holds those rows of each copied column.
  virtual void append(std::size_t rows, std::span<const double> predictions,
                      std::span<const std::vector<std::string>> cells) = 0;
  virtual void commit() = 0;
  /// How many cells gained a `'`.
  virtual std::int64_t guarded_cells() const { return 0; }
};

/// Refuses columns whose names would clash.
void check_prediction_names(const std::vector<PredictedColumn>& predicted,
                            const std::vector<std::string>& copied);

std::unique_ptr<PredictionWriter> make_prediction_writer(
    const std::filesystem::path& path, std::int64_t rows,
    const std::vector<PredictedColumn>& predicted, const std::vector<std::string>& copied);

}  // namespace sparsedist
