#include "lib/metrics/recommendation.hpp"

#include <algorithm>
#include <numeric>

namespace sparsedist {

PopularItems::PopularItems(const Catalogue& catalogue)
    : catalogue_(catalogue),
      events_(std::reduce(catalogue.counts.begin(), catalogue.counts.end(), 0.0)) {}

std::vector<Ranked> PopularItems::best(int k, std::span<const std::uint32_t> excluded) const {
  std::vector<Ranked> items;
  for (std::uint32_t item = 0; item < catalogue_.size() && std::ssize(items) < k; ++item) {
    if (!std::ranges::binary_search(excluded, item))
      items.push_back({static_cast<float>(catalogue_.counts[item] / events_), item});
  }
  return items;
}

}  // namespace sparsedist
