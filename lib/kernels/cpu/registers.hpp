#pragma once

// Whole registers of floats, to and from memory of either precision. They pass by reference, since
// by value their calling convention would depend on the instruction set.

#include <cstdint>
#include <utility>

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "lib/kernels/cpu/vectorized.hpp"
#include "lib/kernels/element.hpp"

namespace sparsedist::cpu {

template <int Lanes>
using Floats = typename VectorOf<float, Lanes>::type;

/// Rows that may be read and written in whole registers.
template <class T>
struct PaddedRows {
  T* data;
  std::int64_t stride;

  T* operator[](std::int64_t row) const { return data + row * stride; }
  PaddedRows from(std::int64_t row, int column = 0) const {
    return {(*this)[row] + column, stride};
  }
};
using FloatRows = PaddedRows<float>;

template <int Lanes>
Floats<Lanes>* registers_at(float* floats) {
  return reinterpret_cast<Floats<Lanes>*>(floats);
}
template <int Lanes>
const Floats<Lanes>* registers_at(const float* floats) {
  return reinterpret_cast<const Floats<Lanes>*>(floats);
}

template <int Lanes>
void load(Floats<Lanes>& to, const float* from) {
  to = *registers_at<Lanes>(from);
}

template <int Lanes>
void load(Floats<Lanes>& to, const Bf16* from) {
  using Words = typename VectorOf<std::uint32_t, Lanes>::type;
  using Halves = typename VectorOf<std::uint16_t, Lanes>::type;
  to = reinterpret_cast<Floats<Lanes>>(
      __builtin_convertvector(*reinterpret_cast<const Halves*>(from), Words) << 16);
}

template <int Lanes>
void store(float* to, const Floats<Lanes>& from) {
  *registers_at<Lanes>(to) = from;
}

/// Rounds as Bf16 does.
template <int Lanes>
void store(Bf16* to, const Floats<Lanes>& from) {
  using Words = typename VectorOf<std::uint32_t, Lanes>::type;
  using Halves = typename VectorOf<std::uint16_t, Lanes>::type;
  const auto all = reinterpret_cast<Words>(from);
  const Words rounded =
      (all & 0x7fffffff) > 0x7f800000 ? all | 0x400000 : all + 0x7fff + (all >> 16 & 1);
  *reinterpret_cast<Halves*>(to) = __builtin_convertvector(rounded >> 16, Halves);
}

#ifdef __x86_64__
// GCC would widen each half of the register apart.
template <>
[[gnu::target("avx2")]] inline void load<8>(Floats<8>& to, const Bf16* from) {
  const __m128i halves = _mm_loadu_si128(reinterpret_cast<const __m128i*>(from));
  to = _mm256_castsi256_ps(_mm256_slli_epi32(_mm256_cvtepu16_epi32(halves), 16));
}
template <>
[[gnu::target("avx512f")]] inline void load<16>(Floats<16>& to, const Bf16* from) {
  const __m256i halves = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from));
  const auto words = reinterpret_cast<VectorOf<std::uint32_t, 16>::type>(
      _mm512_maskz_cvtepu16_epi32(0xffff, halves));
  to = reinterpret_cast<Floats<16>>(words << 16);
}
#endif

/// to = from, in any two precisions.
template <int Lanes, class To, class From>
void convert(To* to, const From* from, int count) {
  int c = 0;
  for (; c + Lanes <= count; c += Lanes) {
    Floats<Lanes> floats;
    load<Lanes>(floats, from + c);
    store<Lanes>(to + c, floats);
  }
  if (c == count) return;
  if (c > 0) {  // the last register overlaps the one before
    Floats<Lanes> floats;
    load<Lanes>(floats, from + count - Lanes);
    return store<Lanes>(to + count - Lanes, floats);
  }
  SPARSEDIST_KEEP_LOOP
  for (; c < count; ++c) to[c] = float{from[c]};
}

/// First each block of four by four, and then the blocks: both have cheap shuffles. It moves bits,
/// so a float may as well be a pair of bf16.
template <int Lanes>
void transpose_registers(Floats<Lanes> (&rows)[Lanes]) {
  [&]<int... Lane>(std::integer_sequence<int, Lane...>) {
#pragma GCC unroll 2
    for (int round = 0; round < 2; ++round) {
      const Floats<Lanes> old[] = {rows[Lane]...};
#pragma GCC unroll 8
      for (int i = 0; i < Lanes; i += 2) {
        const Floats<Lanes> a = old[i - i % 4 / 2], b = old[i - i % 4 / 2 + 2];
        rows[i] =
            __builtin_shufflevector(a, b, (Lane / 4 * 4 + Lane / 2 % 2 + Lane % 2 * Lanes)...);
        rows[i + 1] =
            __builtin_shufflevector(a, b, (Lane / 4 * 4 + Lane / 2 % 2 + Lane % 2 * Lanes + 2)...);
      }
    }
#pragma GCC unroll 2
    for (int blocks = 1; blocks < Lanes / 4; blocks *= 2) {
      const Floats<Lanes> old[] = {rows[Lane]...};
#pragma GCC unroll 8
      for (int i = 0; i < Lanes / 2; ++i) {
        const Floats<Lanes> a = old[i / 4 * 8 + i % 4], b = old[(i / 4 * 8 + i % 4 + 4) % Lanes];
        rows[i] = __builtin_shufflevector(a, b, (Lane / 4 * 8 + Lane % 4)...);
        rows[i + Lanes / 2] = __builtin_shufflevector(a, b, (Lane / 4 * 8 + Lane % 4 + 4)...);
      }
    }
  }(std::make_integer_sequence<int, Lanes>());
}

/// Calls put(i, row i of the transpose) for the square at `from`.
template <int Lanes, class Put>
void transpose_square(FloatRows from, const Put& put) {
  Floats<Lanes> square[Lanes];
#pragma GCC unroll 16
  for (int i = 0; i < Lanes; ++i) load<Lanes>(square[i], from[i]);
  transpose_registers<Lanes>(square);
#pragma GCC unroll 16
  for (int i = 0; i < Lanes; ++i) put(i, square[i]);
}

}  // namespace sparsedist::cpu
