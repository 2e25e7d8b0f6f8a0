#pragma once

// AVX-512's bf16 instructions, which multiply pairs: each lane of a sum gains two products at once.
// A pair travels as the bits of a float.

#include <algorithm>

#include "lib/kernels/cpu/registers.hpp"

#ifdef __x86_64__
#define SPARSEDIST_BF16 gnu::target("avx2,fma,avx512f,avx512vl,avx512bw,avx512dq,avx512bf16")

namespace sparsedist::cpu {

inline constexpr int pair_lanes = 16;
using Pairs = Floats<pair_lanes>;

/// Like `vectorized`, where kernel_set() is avx512_bf16.
template <class Body>
[[gnu::flatten, SPARSEDIST_BF16]] void with_bf16_pairs(const Body& body) {
  body();
}

/// A bit for each of the first `count` of up to 32 lanes.
inline std::uint32_t first_lanes(std::int64_t count) {
  return count >= 32 ? ~0U : (1U << std::max<std::int64_t>(count, 0)) - 1;
}

/// Each lane of the sums gains the dot product of its two pairs.
[[SPARSEDIST_BF16]] inline void add_pair_dots(Pairs& sums, const Pairs& a, const Pairs& b) {
  sums = _mm512_dpbf16_ps(sums, reinterpret_cast<__m512bh>(a), reinterpret_cast<__m512bh>(b));
}

/// Likewise, with the one pair at `factor` in every lane.
[[SPARSEDIST_BF16]] inline void add_pair_dots(Pairs& sums, const Pairs& pairs, const void* factor) {
  std::int32_t bits = 0;
  std::memcpy(&bits, factor, sizeof bits);
  add_pair_dots(sums, pairs, reinterpret_cast<Pairs>(_mm512_set1_epi32(bits)));
}

// These touch only the first `count` numbers, and take the others for zeros.

/// Neighbours make a pair.
[[SPARSEDIST_BF16]] inline void load_pairs(Pairs& to, const Bf16* from, std::int64_t count) {
  to = reinterpret_cast<Pairs>(_mm512_maskz_loadu_epi16(first_lanes(count), from));
}

/// A column of two rows makes a pair.
[[SPARSEDIST_BF16]] inline void load_pairs(Pairs& to, const Bf16* upper, int upper_count,
                                           const Bf16* lower, int lower_count) {
  using Words = VectorOf<std::uint32_t, pair_lanes>::type;
  const __m256i low = _mm256_maskz_loadu_epi16(first_lanes(upper_count), upper);
  const __m256i high = _mm256_maskz_loadu_epi16(first_lanes(lower_count), lower);
  to = reinterpret_cast<Pairs>(reinterpret_cast<Words>(_mm512_maskz_cvtepu16_epi32(0xffff, low)) |
                               reinterpret_cast<Words>(_mm512_maskz_cvtepu16_epi32(0xffff, high))
                                   << 16);
}

[[SPARSEDIST_BF16]] inline void load_some(Pairs& to, const float* from, int count) {
  to = _mm512_maskz_loadu_ps(first_lanes(count), from);
}
[[SPARSEDIST_BF16]] inline void load_some(Pairs& to, const Bf16* from, int count) {
  load_pairs(to, from, 0, from, count);
}
[[SPARSEDIST_BF16]] inline void store_some(float* to, const Pairs& from, int count) {
  _mm512_mask_storeu_ps(to, first_lanes(count), from);
}
[[SPARSEDIST_BF16]] inline void store_some(Bf16* to, const Pairs& from, int count) {
  _mm256_mask_storeu_epi16(to, first_lanes(count),
                           reinterpret_cast<__m256i>(_mm512_cvtneps_pbh(from)));
}

}  // namespace sparsedist::cpu
#endif
