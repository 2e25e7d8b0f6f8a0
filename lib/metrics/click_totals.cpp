#include "lib/metrics/click_totals.hpp"

#include <cmath>

#include "lib/kernels/loss.hpp"
#include "mpi/collectives.hpp"

namespace sparsedist {

void ClickTotals::add(float logit, float label, float weight) {
  ++samples_;
  weight_ += weight;
  clicks_ += weight * label;
  predicted_clicks_ += weight / (1 + std::exp(-double{logit}));
  loss_ += weight * log_loss(logit, label);
  scores_.add(logit, label > 0.5F, weight);
}

void ClickTotals::merge(const ClickTotals& other) {
  samples_ += other.samples_;
  weight_ += other.weight_;
  clicks_ += other.clicks_;
  predicted_clicks_ += other.predicted_clicks_;
  loss_ += other.loss_;
  scores_.merge(other.scores_);
}

ClickMetrics ClickTotals::over_ranks(World& world) && {
  scores_.compact();
  ClickTotals all =
      all_reduce(world, std::move(*this),
                 [](ClickTotals& into, const ClickTotals& other) { into.merge(other); });
  const double rate = all.clicks_ / all.weight_;
  const double entropy =
      -rate * std::log(rate) - (1 - rate) * std::log1p(-rate);  // NaN with one class
  const double logloss = all.loss_ / all.weight_;
  return {all.samples_, all.scores_.auc(), logloss, logloss / entropy,
          all.clicks_ > 0 ? all.predicted_clicks_ / all.clicks_ : NAN};
}

}  // namespace sparsedist
