// Every set of attention kernels against float64.

#include <gtest/gtest.h>

#include "lib/kernels/kernel_set.hpp"
#include "lib/kernels/limits.hpp"
#include "tests/lib/support/attention_case.hpp"
#include "tests/test_world.hpp"

namespace sparsedist::testing {
namespace {

/// Calls f(case) with each set of kernels, weighting and precision. Ranks would add nothing.
template <class F>
void in_every_way(AttentionCase of_case, const F& f) {
  if (test_world().size() > 1) return;
  for (const KernelSet set : available_kernel_sets()) {
    SCOPED_TRACE(name_of(kernel_set() = set));
    for (const Weighting weighting : {Weighting::softmax, Weighting::silu}) {
      SCOPED_TRACE(name_of(of_case.weighting = weighting));
      for (const Precision precision : {Precision::fp32, Precision::bf16}) {
        SCOPED_TRACE(name_of(of_case.precision = precision));
        f(of_case);
      }
    }
  }
}

void expect_all_match(const AttentionCase& of_case) {
  in_every_way(of_case, [](const AttentionCase& one) { expect_matches_reference(one); });
}

AttentionCase with_every_term(const std::vector<int>& lengths) {
  return {.lengths = lengths, .heads = 2, .dropout = 0.25, .distances = 20, .has_ages = true};
}

TEST(Attention, MatchesTheReferenceAtLengthsAroundEachTile) {
  expect_all_match({.lengths = {0, 1, 2, 3, 4, 5, 15, 16, 0, 17, 31, 32, 33, 65, 0}});
  expect_all_match(with_every_term({1, 0, 7, 16, 35, 66}));
}

TEST(Attention, MatchesTheReferenceAtEveryWidth) {
  for (const auto& [keys, values] :
       {std::pair{1, 3}, {25, 50}, {64, 40}, {100, 17}, {widest_head, widest_head}}) {
    SCOPED_TRACE(keys);
    expect_all_match({.lengths = {19, 2},
                      .heads = keys < 64 ? 3 : 1,
                      .key_width = keys,
                      .value_width = values,
                      .logit_scale = 0.25,
                      .margin = keys == 100 ? 3 : 8});
  }
}

TEST(Attention, MatchesTheReferenceOnALongSequence) {
  if (test_world().size() > 1) return;
  AttentionCase of_case = with_every_term({device_is_host() ? 1030 : 200, 3});
  of_case.heads = 1;
  of_case.distances = 150;
  for (const Weighting weighting : {Weighting::softmax, Weighting::silu}) {
    of_case.weighting = weighting;
    expect_matches_reference(of_case);
  }
}

TEST(Attention, MatchesTheReferenceWhenAWarpTakesManyTiles) {
  kernel_limits.most_teams = 2;
  expect_all_match(with_every_term({50, 17}));
  kernel_limits = {};
}

TEST(Attention, TakesAnyNumberOfDistances) {
  for (const int distances : {1, 2, 18, 19, 300})
    expect_all_match({.lengths = {18, 5}, .distances = distances});
}

TEST(Attention, TakesLogitsTooLargeForAnExponential) {
  expect_all_match({.lengths = {20}, .key_width = 2, .value_width = 1, .logit_scale = 64});
}

TEST(Attention, WritesZerosForABatchWithoutTokens) {
  expect_all_match(with_every_term({}));
  expect_all_match(with_every_term({0, 0}));
}

TEST(Attention, AddsToTargetsSharesThemAndLeavesThemOut) {
  AttentionCase of_case = with_every_term({18, 3});
  for (const std::array<int, 3>& targets :
       {std::array{0, 1, 2}, {0, 0, 0}, {-1, 1, 1}, {0, -1, -1}, {-1, -1, -1}}) {
    of_case.targets = targets;
    of_case.accumulate = targets[2] == 2;
    expect_all_match(of_case);
  }
}

TEST(Attention, NoLaterTokenChangesABitOfAnOutput) {
  in_every_way(with_every_term({38}), [](const AttentionCase& of_case) {
    AttentionInputs inputs(of_case);
    const Numbers before = inputs.run().y;
    for (const auto& [place, value] :
         {std::pair<int, double>{35, 1e30}, {18, INFINITY}, {1, NAN}}) {
      for (Numbers* numbers : {&inputs.queries, &inputs.keys, &inputs.values})
        std::fill((*numbers)[place], (*numbers)[numbers->rows], value);
      std::fill(inputs.times.begin() + place, inputs.times.end(), 1e30);
      const Numbers after = inputs.run().y;
      EXPECT_EQ(std::memcmp(before[0], after[0], place * before.columns * sizeof(double)), 0)
          << place;
    }
  });
}

TEST(Attention, GivesTheSameBitsEveryTime) {
  in_every_way(with_every_term({20, 3, 17, 9, 1, 18}), [](const AttentionCase& of_case) {
    const AttentionInputs inputs(of_case);
    const AttentionResults first = inputs.run(), second = inputs.run();
    for (int out = 0; out < 3; ++out)
      EXPECT_EQ(first.targets[out].cells, second.targets[out].cells);
    EXPECT_EQ(first.by_distance.cells, second.by_distance.cells);
    EXPECT_EQ(first.by_age.cells, second.by_age.cells);
  });
}

}  // namespace
}  // namespace sparsedist::testing
