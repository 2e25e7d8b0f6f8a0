// Every set of top-K kernels against a sort.

#include <gtest/gtest.h>

#include "lib/kernels/kernel_set.hpp"
#include "tests/lib/support/top_k_case.hpp"
#include "tests/test_world.hpp"

namespace sparsedist::testing {
namespace {

void expect_exact_in_every_set(const TopKCase& of_case, std::initializer_list<int> sizes) {
  if (test_world().size() > 1) return;  // ranks would add nothing
  for (const KernelSet set : available_kernel_sets()) {
    SCOPED_TRACE(name_of(kernel_set() = set));
    for (const int k : sizes) of_case.expect_exact(k);
  }
}

TEST(TopK, IsExactFromOneItemToMoreThanThereAre) {
  expect_exact_in_every_set({5, 131, 50}, {1, 2, 3, 10, 130, 131, 500});
  expect_exact_in_every_set({1, 1, 1}, {1, 2});
}

TEST(TopK, IsExactAcrossTilesOfItems) { expect_exact_in_every_set({3, 70001, 3}, {1, 100, 5000}); }

TEST(TopK, IsExactAcrossTilesOfQueries) { expect_exact_in_every_set({1031, 601, 2}, {7}); }

TEST(TopK, TheCommonerItemWinsATie) {
  TopKCase of_case(3, 9000, 2);
  of_case.queries.cells = {1, 0, 0, 0, 0, -1};  // with 257 scores, 1 and 257
  expect_exact_in_every_set(of_case, {1, 60});
}

TEST(TopK, IsExactWhenEveryItemBeatsThoseBefore) {
  TopKCase of_case(3, 9000, 2);
  for (int i = 0; i < 9000; ++i) of_case.items[i][0] = i;
  of_case.queries.cells = {1, 0, 1, 0, -1, 0};
  expect_exact_in_every_set(of_case, {20});
}

TEST(TopK, InfinitiesRankAndNansDoNot) {
  TopKCase of_case(3, 9000, 2);
  for (int i = 0; i < 9000; ++i) {
    if (i % 100 != 0) of_case.items[i][0] = i % 997 == 0 ? INFINITY : NAN;
  }
  of_case.queries.cells = {1, 0, NAN, 0, -1, 0};
  expect_exact_in_every_set(of_case, {3, 30, 95, 200});
}

}  // namespace
}  // namespace sparsedist::testing
