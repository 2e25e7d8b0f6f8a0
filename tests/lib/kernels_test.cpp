// Each set of kernels against the reference and the portable ones, at shapes that small models do
// not reach.

#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <random>

#include "lib/kernels/element.hpp"
#include "lib/kernels/kernel_set.hpp"
#include "lib/kernels/limits.hpp"
#include "lib/kernels/random.hpp"
#include "lib/kernels/run_tree.hpp"
#include "lib/kernels/sort.hpp"
#include "lib/kernels/upload.hpp"
#include "tests/lib/support/reference.hpp"
#include "tests/test_world.hpp"

namespace sparsedist::testing {
namespace {

void expect_sets_agree(const Experiment& experiment, double loss_tolerance,
                       double change_tolerance) {
  kernel_set() = KernelSet::portable;
  const Outcome portable = train(experiment);
  if (test_world().is_root()) {  // a GPU has no other set to disagree with
    expect_close(portable, Reference(experiment, portable.before).train(), loss_tolerance,
                 experiment.precision == Precision::fp32 ? 1e-3 : 0.2);
  }
  for (const KernelSet set : available_kernel_sets()) {
    SCOPED_TRACE(name_of(kernel_set() = set));
    expect_close(train(experiment), portable, loss_tolerance, change_tolerance);
  }
}

TEST(Kernels, AgreeAtEveryWidth) {
  for (const int dim : {1, 3, 16, 17, 32, 56, 64, 100, 128, 1030}) {
    for (const Precision precision : {Precision::fp32, Precision::bf16}) {
      SCOPED_TRACE(std::to_string(dim) + ", " + name_of(precision));
      Experiment experiment = small_dlrm(dim);
      experiment.tables[2].rows = 100;
      experiment.tables[0].sharding = Sharding::row_wise;
      experiment.optimizers.dense.type = OptimizerType::sgd;
      experiment.precision = precision;
      experiment.steps = 1;
      expect_sets_agree(experiment, precision == Precision::fp32 ? 1e-5 : 1e-2,
                        precision == Precision::fp32 ? 1e-4 : 5e-2);
    }
  }
}

TEST(Kernels, AgreeUnderEachOptimiserAtWidthsAroundAWarp) {
  using enum OptimizerType;
  for (const int dim : {17, 32, 100, 128, 132}) {
    for (const OptimizerType type : {sgd, adagrad, adam, rowwise_adagrad}) {
      SCOPED_TRACE(std::to_string(dim) + ", " + name_of(type));
      Experiment experiment = small_dlrm(dim);
      experiment.optimizers = {{sgd, 0.02}, {type, 0.02, 0.1}};
      experiment.steps = 2;
      expect_sets_agree(experiment, 1e-5, 1e-3);
    }
  }
}

TEST(Kernels, AgreeOnMixedWidthsWhoseRowsAreMisaligned) {
  Experiment experiment = small_dlrm(3);
  experiment.model.type = ModelType::dcnv2;
  experiment.tables[1].dim = 16;
  experiment.tables[2].dim = 64;
  experiment.steps = 2;
  expect_sets_agree(experiment, 1e-5, 1e-3);
}

TEST(Kernels, AgreeOnManyFeatures) {
  for (const auto& [features, dim] :
       {std::pair{6, 5}, {8, 5}, {13, 5}, {15, 16}, {17, 24}, {33, 5}}) {
    Experiment experiment = small_dlrm(dim);
    while (std::ssize(experiment.schema.features) < features) {
      experiment.schema.features.push_back(
          {"user", std::to_string(experiment.schema.features.size())});
    }
    experiment.draw_samples(8);
    experiment.optimizers.dense.type = OptimizerType::sgd;
    experiment.steps = 1;
    expect_sets_agree(experiment, 1e-5, 1e-4);
  }
}

TEST(Kernels, AgreeOnBagsLongerThanThePrefetchDistance) {
  for (const int dim : {5, 16, 64}) {
    Experiment experiment = small_dlrm(dim);
    experiment.tables[0].rows = 1000;
    experiment.optimizers.dense.type = OptimizerType::sgd;
    experiment.draw_samples(9, 201);
    experiment.steps = 1;
    expect_sets_agree(experiment, 1e-4, 1e-3);
  }
}

TEST(Kernels, AgreeWhenDeadUnitsAreLeftOut) {
  kernel_limits.least_skipping_size = 1;
  Experiment experiment = small_dlrm(8);
  experiment.model.bottom = {40, 24, 8};
  experiment.model.top = {150, 33, 1};
  experiment.optimizers.dense.type = OptimizerType::sgd;
  experiment.batch = 3;  // so that many units are off for all of it
  experiment.steps = 4;
  expect_sets_agree(experiment, 1e-5, 1e-3);
  kernel_limits = {};
}

TEST(Kernels, SortIsStableAtEveryLengthAndKeyWidth) {
  std::mt19937 random(1);
  for (const int count : {1, 2, 3, 4, 5, 7, 1001}) {
    for (const int key_bits : {1, 12, 13, 25, 32}) {
      std::vector<Pair> expected;
      for (int i = 0; i < count; ++i) {
        const std::uint32_t key = random() >> (32 - key_bits);
        // Values that descend would be reordered by a sort that looked at them.
        expected.push_back(Pair::of(i % 3 == 2 ? expected[i / 2].key() : key, count - i));
      }
      SortablePairs pairs{uploaded(expected)};
      sort_pairs({}, pairs, key_bits);
      PinnedBuffer<Pair> sorted;
      sorted.assign({}, pairs.items);
      test_world().wait([] { return is_idle({}); });
      std::ranges::stable_sort(expected, {}, &Pair::key);
      EXPECT_TRUE(std::ranges::equal(sorted.span(), expected, {}, &Pair::word, &Pair::word))
          << count << " keys of " << key_bits << " bits";
    }
  }
}

// Runs of one row cross many of the portable update's chunks and the tuned one's pieces, the keys
// need several passes of the sort, and the bias gradient several levels of sums.
TEST(Kernels, MatchTheReferenceOnHotRowsAndLongBags) {
  Experiment experiment = small_dlrm(2);
  experiment.model = {.bottom = {2}, .top = {1}};
  experiment.tables[0].rows = 70000;
  experiment.optimizers = {{OptimizerType::sgd, 0.1}, {OptimizerType::sgd, 0.1}};
  experiment.draw_samples(1100, 7);
  experiment.batch = 1100;
  experiment.steps = 1;
  expect_sets_agree(experiment, 1e-5, 1e-3);
}

struct LowLimits : ::testing::Test {
  void SetUp() override { kernel_limits = {.longest_range = 7, .most_teams = 2, .tree_bits = 1}; }
  void TearDown() override { kernel_limits = {}; }
};

TEST_F(LowLimits, SplitLaunchesMatchTheReference) {
  Experiment experiment = small_dlrm(16);
  experiment.draw_samples(300);
  experiment.batch = 300;
  experiment.steps = 1;
  experiment.optimizers.dense.type = OptimizerType::sgd;
  expect_sets_agree(experiment, 1e-5, 1e-3);
}

TEST_F(LowLimits, RunsAroundEachPowerOfTheFanMatchTheReference) {
  for (const int bits : {1, 2}) {
    kernel_limits.tree_bits = bits;
    Experiment experiment;
    experiment.schema.features = {{"t", "t"}};
    experiment.tables = {{"t", 30, 4}};
    experiment.model = {.type = ModelType::dcnv2, .top = {1}, .cross = {1, 2}};
    experiment.optimizers = {{OptimizerType::sgd, 0.1}, {OptimizerType::sgd, 0.1}};
    std::uint64_t row = 0;
    for (const int uses : {64, 1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 65, 129}) {
      for (int use = 0; use < uses; ++use)
        experiment.samples.push_back(
            {.label = use % 3 == 0 ? 1.F : 0.F, .weight = 1.F + use, .bags = {{row}}});
      ++row;
    }
    experiment.batch = std::ssize(experiment.samples);
    experiment.steps = 1;
    expect_sets_agree(experiment, 1e-5, 1e-4);
  }
}

/// What a sum is made of, and its longest chain of additions that each need the one before.
struct Chain {
  std::int64_t terms = 0;
  int length = 0;
};

Chain chain_of_run(const std::vector<Pair>& pairs, std::int64_t begin, std::int64_t end) {
  const RunTree tree(pairs.data(), std::ssize(pairs));
  const std::function<void(Chain&, int, RunTree::Terms)> add = [&](Chain& sum, int level,
                                                                   RunTree::Terms terms) {
    for (std::int64_t node = terms.begin; node < terms.end; ++node) {
      Chain term{level == 0};
      if (level > 0) add(term, level - 1, tree.children(level, node));
      sum = {sum.terms + term.terms, std::max(sum.length, term.length) + 1};
    }
  };
  Chain sum;
  tree.cover(begin, end, [&](int level, RunTree::Terms terms) { add(sum, level, terms); });
  return sum;
}

TEST(Kernels, ARowWithAMillionUsesCostsAShortChainOfAdditions) {
  if (!test_world().is_root()) return;
  constexpr std::int64_t uses = 1'000'000;
  for (const std::int64_t begin : {0, 33'333}) {
    std::vector<Pair> pairs(begin + uses + 777, Pair::of(2, 0));
    std::fill_n(pairs.begin(), begin + uses, Pair::of(1, 0));
    std::fill_n(pairs.begin(), begin, Pair::of(0, 0));
    const Chain chain = chain_of_run(pairs, begin, begin + uses);
    EXPECT_EQ(chain.terms, uses);
    EXPECT_LE(chain.length, 4 * 32);  // one chunk after another, it would be 31,250
  }
}

TEST(Kernels, Bf16RoundsToTheNearestEven) {
  const auto rounded = [](std::uint32_t bits) {
    return std::bit_cast<std::uint32_t>(float{Bf16(std::bit_cast<float>(bits))});
  };
  EXPECT_EQ(rounded(0x3f808000), 0x3f800000U);
  EXPECT_EQ(rounded(0x3f818000), 0x3f820000U);
  EXPECT_EQ(rounded(0x3f808001), 0x3f810000U);
  EXPECT_TRUE(std::isnan(std::bit_cast<float>(rounded(0x7fffffff))));
}

TEST(Kernels, RandomValuesHaveTheirMoments) {
  constexpr int count = 100000;
  const Random random(3, "moments");
  double sum = 0;
  double neighbours = 0;
  double uniform_squares = 0;
  double normal_squares = 0;
  for (int i = 0; i < count; ++i) {
    const Random row = random.at(i / 50);
    const double value = row.symmetric(i % 50, 1);
    sum += value;
    neighbours +=
        value * (row.symmetric(i % 50 + 1, 1) + random.at(i / 50 + 1).symmetric(i % 50, 1));
    uniform_squares += value * value;
    normal_squares += row.normal(i % 50) * row.normal(i % 50);
  }
  EXPECT_NEAR(sum / count, 0, 0.01);
  EXPECT_NEAR(neighbours / count, 0, 0.01);
  EXPECT_NEAR(uniform_squares / count, 1.0 / 3, 0.01);
  EXPECT_NEAR(normal_squares / count, 1, 0.02);
}

}  // namespace
}  // namespace sparsedist::testing
