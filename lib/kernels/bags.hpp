#pragma once

// Transforms of a batch's ids.

#include <cstdint>
#include <span>

#include "lib/kernels/matrix.hpp"
#include "lib/kernels/scan.hpp"

namespace sparsedist {

/// A bag of ids for each sample: sample b owns ids [offsets[b], offsets[b + 1]).
struct Bags {
  const std::int64_t* offsets = nullptr;
  const std::uint64_t* wide_ids = nullptr;
  const std::uint32_t* narrow_ids = nullptr;  ///< in their place, if all fit
  std::int64_t samples = 0;
  // Bounds that the host knows without waiting for the device, by which it sizes buffers.
  std::int64_t most_ids = 0;
  std::int64_t longest = 0;

  /// The j-th id of sample b.
  SPARSEDIST_INLINE std::uint64_t id(std::int64_t b, std::int64_t j) const {
    return narrow_ids ? narrow_ids[offsets[b] + j] : wide_ids[offsets[b] + j];
  }
};

/// The weights of some bags' ids.
struct BagWeights {
  Bags bits;               ///< of the same lengths, with a float's bits in place of each id
  bool are_given = false;  ///< otherwise each is 1

  SPARSEDIST_INLINE float of(std::int64_t b, std::int64_t j) const {
    return are_given ? bits_as<float>(static_cast<std::uint32_t>(bits.id(b, j))) : 1.F;
  }
};

/// The memory of the bags that a transform makes.
struct BagStorage {
  DeviceBuffer<std::int64_t> offsets;
  DeviceBuffer<std::uint64_t> ids;
  ScanWorkspace workspace;
};

Bags fold_ids(Stream stream, BagStorage& storage, const Bags& bags, std::uint64_t modulus);
/// Keeps the first `length` ids of each bag.
Bags truncate_bags(Stream stream, BagStorage& storage, const Bags& bags, std::int64_t length);
/// One hashed id for each pair of an id in `a` and an id in `b`.
Bags cross_bags(Stream stream, BagStorage& storage, const Bags& a, const Bags& b);
/// The bits of the product of each such pair's weights.
Bags cross_weights(Stream stream, BagStorage& storage, const BagWeights& a, const BagWeights& b);
/// The same ids in `rows` bags: one for each id or, if there are `counts`, as many as each says.
/// The bags left over are empty.
Bags bags_of_tokens(Stream stream, BagStorage& storage, const Bags& bags, const Bags& counts,
                    std::int64_t rows);
/// One id a sample: how many of the ascending boundaries are at most x's one column.
Bags bucketize(Stream stream, BagStorage& storage, const Matrix& x,
               std::span<const float> boundaries);

inline constexpr int most_boundaries = 255;  ///< they travel as a kernel's argument

}  // namespace sparsedist
