#pragma once

#include <cmath>
#include <cstdint>
#include <string_view>

#include "lib/kernels/element.hpp"

namespace sparsedist {

/// A counter-based generator: a value depends on the keys that led to it, never on who asks or
/// when. Changing it changes every seeded run.
class Random {
 public:
  Random() = default;
  Random(std::uint64_t seed, std::string_view name);

  /// An independent generator, such as one row's.
  SPARSEDIST_INLINE Random at(std::uint64_t counter) const {
    Random child;
    child.key_ = mix(key_ + (counter + 1) * 0x9e3779b97f4a7c15);
    return child;
  }

  SPARSEDIST_INLINE std::uint64_t bits() const { return key_; }

  /// On (0, 1). Only 32-bit arithmetic, so that a loop over columns vectorises.
  SPARSEDIST_INLINE float uniform(std::uint32_t column) const {
    const auto low = static_cast<std::uint32_t>(key_);
    const auto high = static_cast<std::uint32_t>(key_ >> 32);
    const std::uint32_t bits = mix32(mix32(low + column * 0x9e3779b9) ^ high);
    return (static_cast<float>(static_cast<std::int32_t>(bits >> 9)) + 0.5F) * 0x1p-23F;
  }

  /// On (-bound, bound).
  SPARSEDIST_INLINE float symmetric(std::uint32_t column, float bound) const {
    return (2 * uniform(column) - 1) * bound;
  }

  SPARSEDIST_INLINE float normal(std::uint32_t column) const {
    const double radius = sqrt(-2 * log(static_cast<double>(uniform(2 * column))));
    return static_cast<float>(radius * cos(6.283185307179586 * uniform(2 * column + 1)));
  }

  /// SplitMix64's finaliser.
  SPARSEDIST_INLINE static std::uint64_t mix(std::uint64_t x) {
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    return x ^ x >> 31;
  }

 private:
  /// MurmurHash3's finaliser.
  SPARSEDIST_INLINE static std::uint32_t mix32(std::uint32_t x) {
    x = (x ^ x >> 16) * 0x85ebca6b;
    x = (x ^ x >> 13) * 0xc2b2ae35;
    return x ^ x >> 16;
  }

  std::uint64_t key_ = 0;
};

}  // namespace sparsedist
