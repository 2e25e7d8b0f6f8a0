#include "tests/lib/support/top_k_case.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>

#include "lib/kernels/top_k.hpp"

namespace sparsedist::testing {

TopKCase::TopKCase(int query_count, int item_count, int width)
    : queries(Numbers::drawn(query_count, width, random)),
      items(Numbers::drawn(item_count, width, random)) {
  for (int q = 0; q < query_count; ++q) {
    const int one_in = std::array{3, 50, 1 << 30, 1}[q % 4];
    for (std::uint32_t item = 0; item < 2 * first_item + item_count; ++item) {
      if (random() % one_in == 0) seen.push_back(item);
    }
    seen_offsets.push_back(std::ssize(seen));
  }
}

void TopKCase::expect_exact(int k) const {
  const DeviceMatrix asking(queries, Precision::fp32, 1), asked(items);
  const auto offsets = uploaded(seen_offsets);
  const auto seen_items = uploaded(seen);
  DeviceBuffer<Ranked> best(queries.rows * k);
  Multiplier multiplier;
  Scratch scratch;
  find_top_k(
      {}, {asking.view, asked.view, first_item, offsets.data(), seen_items.data(), k, best.data()},
      multiplier, scratch);
  const std::vector<Ranked> lists = downloaded(best);

  using Place = std::pair<double, std::uint32_t>;  // minus the score, so that the best comes first
  for (std::int64_t q = 0; q < queries.rows; ++q) {
    const auto own = std::span(seen).first(seen_offsets[q + 1]).subspan(seen_offsets[q]);
    std::vector<Place> expected(k, {INFINITY, no_item}), found;
    for (std::uint32_t i = 0; i < items.rows; ++i) {
      const double score = std::inner_product(items[i], items[i + 1], queries[q], 0.0);
      if (!std::isnan(score) && !std::ranges::binary_search(own, first_item + i))
        expected.emplace_back(-score, first_item + i);
    }
    std::ranges::partial_sort(expected, expected.begin() + k);
    expected.resize(k);
    for (const Ranked ranked : std::span(lists).subspan(q * k, k))
      found.emplace_back(-ranked.score, ranked.item);
    std::ranges::sort(found);
    ASSERT_EQ(found, expected) << "query " << q << ", k = " << k;
  }
}

}  // namespace sparsedist::testing
