#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "lib/metrics/click_totals.hpp"
#include "mpi/serialize.hpp"
#include "tests/test_world.hpp"

namespace sparsedist::testing {
namespace {

struct Scored {
  float logit;
  float label;
  float weight = 1;
};

/// The last rank gets most of the samples, and with three ranks or more, rank 1 gets none.
ClickMetrics pooled(const std::vector<Scored>& samples) {
  World& world = test_world();
  ClickTotals totals;
  for (std::size_t i = 0; i < samples.size(); ++i) {
    if (world.rank() == (i % 4 == 0 ? 0 : world.size() - 1))
      totals.add(samples[i].logit, samples[i].label, samples[i].weight);
  }
  return std::move(totals).over_ranks(world);
}

TEST(Metrics, MatchTheirDefinitionsWithTiesWeightsAndUnequalRanks) {
  std::mt19937 random(5);
  std::vector<Scored> samples(200);
  for (Scored& sample : samples)
    sample = {random() % 7 - 3.F, random() % 3 == 0 ? 1.F : 0.F, random() % 4 * 0.5F};

  double ordered = 0;
  double weight = 0;
  double clicks = 0;
  double predicted = 0;
  double loss = 0;
  for (const Scored& a : samples) {
    const double p = 1 / (1 + std::exp(-double{a.logit}));
    weight += a.weight;
    clicks += a.weight * a.label;
    predicted += a.weight * p;
    loss -= a.weight * std::log(a.label > 0 ? p : 1 - p);
    for (const Scored& b : samples) {
      ordered += a.label * (1 - b.label) * a.weight * b.weight *
                 ((a.logit > b.logit) + 0.5 * (a.logit == b.logit));
    }
  }
  const double rate = clicks / weight;
  const ClickMetrics metrics = pooled(samples);
  EXPECT_EQ(metrics.samples, 200);
  EXPECT_NEAR(metrics.auc, ordered / (clicks * (weight - clicks)), 1e-12);
  EXPECT_NEAR(metrics.logloss, loss / weight, 1e-12);
  EXPECT_NEAR(metrics.ne,
              loss / weight / -(rate * std::log(rate) + (1 - rate) * std::log(1 - rate)), 1e-12);
  EXPECT_NEAR(metrics.calibration, predicted / clicks, 1e-12);
}

TEST(Metrics, AreUndefinedWithOneClass) {
  const ClickMetrics metrics = pooled({{0.5, 1}, {-1, 1}});
  EXPECT_TRUE(std::isnan(metrics.auc));
  EXPECT_TRUE(std::isnan(metrics.ne));
  EXPECT_GT(metrics.logloss, 0);
}

TEST(Metrics, AucOfAMillionScoresARankIsCloseInBoundedMemory) {
  // Spread widely, and crowded as an untrained model's are.
  for (const double spread : {3.0, 1e-3}) {
    const std::int64_t count = 1000000 * test_world().size();
    // Ascending scores, so that the exact value needs no sort.
    const auto logit = [&](std::int64_t i) {
      return static_cast<float>(spread * (2.0 * i / count - 0.7));
    };
    std::minstd_rand random(9);
    ClickTotals totals;
    double ordered = 0;
    double negatives = 0;
    for (std::int64_t i = 0; i < count; ++i) {
      const bool is_positive = static_cast<std::int64_t>(random() % count) < i;
      (is_positive ? ordered : negatives) += is_positive ? negatives : 1;
      if (i % test_world().size() == test_world().rank()) totals.add(logit(i), is_positive, 1);
    }
    EXPECT_LT(serialize(totals).size(), 2 * ScoreHistogram::most_bins * 24 + 100);
    EXPECT_NEAR(std::move(totals).over_ranks(test_world()).auc,
                ordered / (negatives * (count - negatives)), 1e-5);
  }
}

}  // namespace
}  // namespace sparsedist::testing
