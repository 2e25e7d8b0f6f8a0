#pragma once

#include <span>
#include <vector>

#include "lib/kernels/top_k.hpp"

namespace sparsedist {

/// One user's query, and its answer. Items are numbers in the catalogue.
struct Recommendation {
  std::int64_t row = 0;                 ///< as in Batch::rows
  std::vector<std::uint32_t> excluded;  ///< ascending
  std::vector<std::uint32_t> relevant;  ///< likewise; see RetrievalSpec
  bool is_popular = false;              ///< the model knew nothing of the user
  std::vector<Ranked> best;             ///< k, unless fewer are left
};

/// The commonest items that are not excluded, with their shares of the training events as scores.
class PopularItems {
 public:
  explicit PopularItems(const Catalogue& catalogue);

  std::vector<Ranked> best(int k, std::span<const std::uint32_t> excluded) const;

 private:
  const Catalogue& catalogue_;
  double events_;
};

}  // namespace sparsedist
