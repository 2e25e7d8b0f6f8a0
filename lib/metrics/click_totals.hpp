#pragma once

#include "lib/metrics/click_metrics.hpp"
#include "lib/metrics/score_histogram.hpp"
#include "mpi/world.hpp"

namespace sparsedist {

/// One rank's sums towards the metrics.
class ClickTotals {
 public:
  void add(float logit, float label, float weight);
  /// Collective; every rank gets the metrics of all ranks' samples pooled.
  ClickMetrics over_ranks(World& world) &&;

  auto members() { return std::tie(samples_, weight_, clicks_, predicted_clicks_, loss_, scores_); }

 private:
  void merge(const ClickTotals& other);

  std::int64_t samples_ = 0;
  double weight_ = 0;
  double clicks_ = 0;
  double predicted_clicks_ = 0;
  double loss_ = 0;
  ScoreHistogram scores_;
};

}  // namespace sparsedist
