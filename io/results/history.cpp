#include "io/results/history.hpp"

#include <cmath>

namespace sparsedist {

void EvalRows::add(std::int64_t after_step, const ClickMetrics& metrics) {
  step.push_back(after_step);
  samples.push_back(metrics.samples);
  auc.push_back(metrics.auc);
  logloss.push_back(metrics.logloss);
  ne.push_back(metrics.ne);
  calibration.push_back(metrics.calibration);
}

void EvalRows::drop_last() {
  for (auto* column : {&step, &samples}) column->pop_back();
  for (auto* column : {&auc, &logloss, &ne, &calibration}) column->pop_back();
}

std::int64_t EvalRows::since_best() const {
  if (step.empty()) return 0;
  std::int64_t best = 0;
  for (std::int64_t i = 1; i < std::ssize(step); ++i) {
    if (samples[i] == samples[0] && logloss[i] < logloss[best]) best = i;
  }
  return std::ssize(step) - 1 - best;
}

double EvalRows::lowest_logloss(std::int64_t over_samples) const {
  double lowest = INFINITY;
  for (std::size_t i = 0; i < step.size(); ++i) {
    if (samples[i] == over_samples && logloss[i] < lowest) lowest = logloss[i];
  }
  return lowest;
}

void EventRows::add(const EventRow& row) {
  time.push_back(row.time);
  step.push_back(row.step);
  rank.push_back(row.rank);
  name.push_back(row.name);
  table.push_back(row.table);
  fields.push_back(row.fields);
}

}  // namespace sparsedist
