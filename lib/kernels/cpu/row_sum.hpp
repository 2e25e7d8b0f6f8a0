#pragma once

#include <cstdint>
#include <type_traits>
#include <vector>

#include "lib/kernels/cpu/prefetch.hpp"
#include "lib/kernels/cpu/vectorized.hpp"
#include "lib/kernels/element.hpp"

namespace sparsedist::cpu {

/// How many rows ahead a table kernel asks for them, so that misses overlap.
inline constexpr int prefetch_distance = 16;

template <int Columns>
using FixedWidth = std::integral_constant<int, Columns>;

/// Calls f(width), with the usual widths as constants.
template <class F>
void with_width(int width, const F& f) {
  switch (width) {
    case 16:
      return f(FixedWidth<16>{});
    case 32:
      return f(FixedWidth<32>{});
    case 64:
      return f(FixedWidth<64>{});
    case 128:
      return f(FixedWidth<128>{});
    default:
      return f(width);
  }
}

/// One row's worth of memory for the calling thread.
inline float* thread_row(int width) {
  thread_local std::vector<float> row;
  if (std::ssize(row) < width) row.resize(width);
  return row.data();
}

/// out = the weighted sum of the rows that each_row(add) passes to add(weight, row).
template <int Lanes, class EachRow>
void sum_rows(float* __restrict out, int width, const EachRow& each_row) {
  for (int c = 0; c < width; ++c) out[c] = 0;
  each_row([&](float weight, const auto* __restrict row) {
    for (int c = 0; c < width; ++c) out[c] += weight * row[c];
  });
}

/// With a known width, the sum stays in registers.
template <int Lanes, int Columns, class EachRow>
void sum_rows(float* __restrict out, FixedWidth<Columns>, const EachRow& each_row) {
  using Floats = typename VectorOf<float, Lanes>::type;
  using Words = typename VectorOf<std::uint32_t, Lanes>::type;
  using Halves = typename VectorOf<std::uint16_t, Lanes>::type;
  constexpr int vectors = Columns / Lanes;
  Floats sums[vectors] = {};
  each_row([&]<class T>(float weight, const T* row) {
#pragma GCC unroll 32
    for (int v = 0; v < vectors; ++v) {
      if constexpr (std::is_same_v<T, Bf16>) {
        const Words widened =
            __builtin_convertvector(reinterpret_cast<const Halves*>(row)[v], Words);
        sums[v] += weight * reinterpret_cast<Floats>(widened << 16);
      } else {
        sums[v] += weight * reinterpret_cast<const Floats*>(row)[v];
      }
    }
  });
#pragma GCC unroll 32
  for (int v = 0; v < vectors; ++v) reinterpret_cast<Floats*>(out)[v] = sums[v];
}

}  // namespace sparsedist::cpu
