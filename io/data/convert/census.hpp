#pragma once

#include <cstdint>
#include <limits>
#include <tuple>
#include <vector>

#include "io/data/recipe.hpp"
#include "io/hdf5/type.hpp"

namespace sparsedist {

/// How much data there is.
struct Extent {
  Extent() = default;
  explicit Extent(const Samples& of);
  Extent& operator+=(const Extent& other);
  auto members() { return std::tie(samples, ids); }

  std::int64_t samples = 0;
  std::vector<std::int64_t> ids;  ///< of each feature
};

/// What is known of a run of samples once they have gone by. Censuses merge in any order.
struct Census {
  struct BagRange {
    std::uint64_t id_bits = 0;  ///< every id, or-ed together
    std::int64_t smallest = std::numeric_limits<std::int64_t>::max();
    std::int64_t largest = 0;
  };

  Census() = default;
  explicit Census(const Samples& samples);
  Census& operator+=(const Census& other);
  auto members() { return std::tie(positives, zeros, minus_ones, dense_types, present, bags); }

  std::int64_t positives = 0;
  std::int64_t zeros = 0;
  std::int64_t minus_ones = 0;
  std::vector<h5::Type> dense_types;  ///< the narrowest that lose nothing
  std::vector<std::int64_t> present;  ///< how many of those numbers are not missing
  std::vector<BagRange> bags;
};

/// A sum over the samples, so it does not depend on the pieces. `first_row` is the first one's
/// number in its file. Stored models hold the result, so it never changes. It covers only
/// what reaches a batch, or orders a log of events.
std::uint64_t hash_content(const Samples& samples, const Recipe& recipe, std::int64_t first_row);

}  // namespace sparsedist
