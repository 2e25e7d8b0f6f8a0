#pragma once

#include <optional>

#include "lib/metrics/group_scores.hpp"
#include "lib/metrics/score_histogram.hpp"
#include "lib/metrics/segment_values.hpp"

namespace sparsedist {

/// What some samples add to the metrics that are means. All but the counts are weighted.
struct MetricSums {
  /// Of one sample, with the model's `outputs` for the task.
  static MetricSums of(const TaskSpec& task, const float* outputs, double target, double weight);
  MetricSums operator+(const MetricSums& other) const;

  std::int64_t samples = 0;
  std::int64_t negative_targets = 0;
  double weight = 0;
  double loss = 0;
  double predicted = 0;
  double observed = 0;
  double squared_error = 0;
  double absolute_error = 0;
  double correct = 0;
};

/// One rank's totals for one task, under one division of the samples into parts.
class TaskTotals {
 public:
  TaskTotals(const TaskSpec& task, bool has_groups, bool has_curve);

  void add(std::uint32_t part, const MetricSums& sample, float score, double target,
           std::optional<std::uint64_t> group);

  struct Found {
    std::vector<Figures> parts;
    std::vector<CurvePoint> curve;
    double weight = 0;  ///< of all parts
  };
  /// Collective; every rank gets the metrics of all ranks' samples pooled.
  Found over_ranks(World& world, const AgreedParts& parts) &&;

 private:
  TaskLoss rule_;
  std::vector<Measure> metrics_;
  bool has_auc_, has_gauc_, has_curve_;
  std::vector<MetricSums> sums_;  ///< of each part
  ScoreHistogram scores_;
  GroupScores groups_;
};

}  // namespace sparsedist
