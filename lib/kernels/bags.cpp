#include "lib/kernels/bags.hpp"

#include <algorithm>

#include "lib/kernels/launch.hpp"
#include "lib/kernels/random.hpp"
#include "mpi/error.hpp"

namespace sparsedist {
namespace kernels {

KOKKOS_INLINE_FUNCTION std::int64_t length_of(const Bags& bags, std::int64_t b) {
  return bags.offsets[b + 1] - bags.offsets[b];
}

/// Makes bags of length(b) ids, of which the j-th is id(b, j). `bags` brings the bounds.
template <class Length, class Id>
Bags make_bags(Stream stream, BagStorage& storage, Bags bags, const Length& length, const Id& id) {
  storage.offsets.reset(bags.samples + 1);
  storage.ids.reset(bags.most_ids);
  std::int64_t* offsets = storage.offsets.data();
  std::uint64_t* ids = storage.ids.data();
  prefix_sum(stream, "bag_offsets", bags.samples, reinterpret_cast<std::uint64_t*>(offsets),
             storage.workspace, length);
  for_each(
      stream, "bag_ids", bags.samples, KOKKOS_LAMBDA(std::int64_t b) {
        for (std::int64_t i = offsets[b]; i < offsets[b + 1]; ++i) ids[i] = id(b, i - offsets[b]);
      });
  bags.offsets = offsets;
  bags.wide_ids = ids;
  bags.narrow_ids = nullptr;
  return bags;
}

struct TruncatedLength {
  Bags bags;
  std::int64_t most;
  KOKKOS_FUNCTION std::int64_t operator()(std::int64_t b) const {
    return lesser(length_of(bags, b), most);
  }
};

struct FoldedId {
  Bags bags;
  std::uint64_t modulus;  ///< 0 leaves the id as it is
  KOKKOS_FUNCTION std::uint64_t operator()(std::int64_t b, std::int64_t j) const {
    const std::uint64_t id = bags.id(b, j);
    return modulus ? id % modulus : id;
  }
};

struct Crossing {
  Bags left, right;
  KOKKOS_FUNCTION std::int64_t operator()(std::int64_t b) const {
    return length_of(left, b) * length_of(right, b);
  }
  KOKKOS_FUNCTION std::uint64_t operator()(std::int64_t b, std::int64_t j) const {
    const std::int64_t across = length_of(right, b);
    const std::uint64_t first = left.id(b, j / across);
    return Random::mix(Random::mix(first + 1) + right.id(b, j % across));
  }
};

struct CrossedWeight {
  BagWeights left, right;
  KOKKOS_FUNCTION std::uint64_t operator()(std::int64_t b, std::int64_t j) const {
    const std::int64_t across = length_of(right.bits, b);
    return bits_as<std::uint32_t>(left.of(b, j / across) * right.of(b, j % across));
  }
};

Bags crossed_bounds(const Bags& a, const Bags& b) {
  const double most_ids = std::min(1.0 * a.most_ids * b.longest, 1.0 * b.most_ids * a.longest);
  if (most_ids >= 0x1p31) {
    throw InputError(
        "crossing bags of up to {} and {} ids could give 2^31 ids in one batch; "
        "truncate them first",
        a.longest, b.longest);
  }
  return {.samples = a.samples,
          .most_ids = static_cast<std::int64_t>(most_ids),
          .longest = a.longest * b.longest};
}

struct Bucketing {
  Matrix x;
  int count;
  float boundaries[most_boundaries];

  KOKKOS_FUNCTION std::int64_t operator()(std::int64_t) const { return 1; }
  KOKKOS_FUNCTION std::uint64_t operator()(std::int64_t b, std::int64_t) const {
    const float value =
        x.precision == Precision::fp32 ? Cells<float>(x)(b, 0) : float{Cells<Bf16>(x)(b, 0)};
    int bucket = 0;
    while (bucket < count && boundaries[bucket] <= value) ++bucket;
    return bucket;
  }
};

/// A column's bags lie end to end, so the first one's ids run on through all of them.
struct TokenLength {
  Bags counts;
  std::int64_t tokens;

  KOKKOS_FUNCTION std::int64_t operator()(std::int64_t t) const {
    return t >= tokens ? 0 : counts.offsets ? static_cast<std::int64_t>(counts.id(0, t)) : 1;
  }
};

void shift_offsets(Stream stream, std::int64_t* offsets, std::int64_t count,
                   const std::int64_t* by) {
  for_each(
      stream, "shift_offsets", count, KOKKOS_LAMBDA(std::int64_t i) { offsets[i] += *by; });
}

}  // namespace kernels

Bags fold_ids(Stream stream, BagStorage& storage, const Bags& bags, std::uint64_t modulus) {
  return kernels::make_bags(stream, storage, bags, kernels::TruncatedLength{bags, bags.longest},
                            kernels::FoldedId{bags, modulus});
}

Bags truncate_bags(Stream stream, BagStorage& storage, const Bags& bags, std::int64_t length) {
  Bags bounds = bags;
  bounds.longest = std::min(bags.longest, length);
  bounds.most_ids = std::min(bags.most_ids, bags.samples * bounds.longest);
  return kernels::make_bags(stream, storage, bounds, kernels::TruncatedLength{bags, length},
                            kernels::FoldedId{bags, 0});
}

Bags cross_bags(Stream stream, BagStorage& storage, const Bags& a, const Bags& b) {
  const kernels::Crossing crossing{a, b};
  return kernels::make_bags(stream, storage, kernels::crossed_bounds(a, b), crossing, crossing);
}

Bags cross_weights(Stream stream, BagStorage& storage, const BagWeights& a, const BagWeights& b) {
  return kernels::make_bags(stream, storage, kernels::crossed_bounds(a.bits, b.bits),
                            kernels::Crossing{a.bits, b.bits}, kernels::CrossedWeight{a, b});
}

Bags bags_of_tokens(Stream stream, BagStorage& storage, const Bags& bags, const Bags& counts,
                    std::int64_t rows) {
  storage.offsets.reset(rows + 1);
  std::int64_t* offsets = storage.offsets.data();
  prefix_sum(stream, "token_offsets", rows, reinterpret_cast<std::uint64_t*>(offsets),
             storage.workspace,
             kernels::TokenLength{counts, counts.offsets ? counts.most_ids : bags.most_ids});
  kernels::shift_offsets(stream, offsets, rows + 1, bags.offsets);
  return {offsets, bags.wide_ids, bags.narrow_ids,
          rows,    bags.most_ids, counts.offsets ? bags.longest : 1};
}

Bags bucketize(Stream stream, BagStorage& storage, const Matrix& x,
               std::span<const float> boundaries) {
  kernels::Bucketing bucketing{x, static_cast<int>(boundaries.size()), {}};
  std::copy(boundaries.begin(), boundaries.end(), bucketing.boundaries);
  const Bags bounds{.samples = x.rows, .most_ids = x.rows, .longest = 1};
  return kernels::make_bags(stream, storage, bounds, bucketing, bucketing);
}

}  // namespace sparsedist
