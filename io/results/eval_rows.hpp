#pragma once

// A run's evaluations, as the columns that results.h5 and model.h5 share.

#include <functional>
#include <optional>
#include <variant>

#include "io/hdf5/file.hpp"
#include "lib/metrics/criterion.hpp"

namespace sparsedist {

/// A column for each metric that applies to any row, with NaN in the other rows.
struct FigureRows {
  void add(const Figures& figures);
  Figures at(std::size_t row) const;

  std::vector<std::int64_t> samples;
  std::map<Measure, std::vector<double>> metrics;
};

struct CurveRows {
  std::vector<std::int64_t> step;
  std::vector<std::string> task;
  std::vector<double> weight, predicted, observed;
};

struct SegmentRows {
  std::vector<std::int64_t> step;
  std::vector<std::string> task, column, value;
  FigureRows figures;
};

struct EvalRows {
  void add(std::int64_t after_step, const Evaluation& evaluation);
  /// Without its curves, segments and tasks' types.
  Evaluation at(std::size_t row) const;
  void drop_last();
  /// Drops the curves and segments of all evaluations but this one and the last.
  void keep_details_of(std::optional<std::int64_t> kept_step);

  // Of the evaluations from `first_step` on:
  /// How many followed the best. Only those over as many samples as the first can be that one.
  std::int64_t since_best(const Criterion& criterion, std::int64_t first_step) const;
  /// The lowest among those over this many samples.
  double least_badness(const Criterion& criterion, std::int64_t first_step,
                       std::int64_t over_samples) const;

  std::vector<std::int64_t> step, samples;
  std::vector<double> auc, logloss, ne, calibration;  ///< of the first binary task
  // Files from before there were tasks lack these:
  std::vector<double> loss;
  std::vector<std::string> task_names;
  std::vector<FigureRows> tasks;
  CurveRows curves;
  SegmentRows segments;
};

/// The columns that every file has.
template <class Rows, class Visit>
void for_each_common_column(Rows& rows, Visit&& visit) {
  visit("/eval/step", rows.step);
  visit("/eval/samples", rows.samples);
  visit("/eval/auc", rows.auc);
  visit("/eval/logloss", rows.logloss);
  visit("/eval/ne", rows.ne);
  visit("/eval/calibration", rows.calibration);
}

using AnyColumn =
    std::variant<std::vector<double>*, std::vector<std::int64_t>*, std::vector<std::string>*>;
using ColumnVisit = std::function<void(const std::string& path, AnyColumn column)>;

/// Gives `write` the other columns, less those that are empty. It must not change them.
void write_task_columns(const EvalRows& rows, const ColumnVisit& write);
/// Has `read` fill those that the file holds, once the common ones are read. An older file's
/// evaluations become those of the task `prediction`.
void read_task_columns(const h5::File& file, EvalRows& rows, const ColumnVisit& read);

}  // namespace sparsedist
