#pragma once

#include <cstdint>
#include <type_traits>
#include <vector>

#include "lib/kernels/cpu/prefetch.hpp"
#include "lib/kernels/cpu/registers.hpp"

namespace sparsedist::cpu {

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

/// So many floats for the calling thread, starting on a cache line.
inline float* thread_row(int width) {
  thread_local std::vector<float> row;
  if (std::ssize(row) < width + per_line<float>) row.resize(width + per_line<float>);
  return row.data() + -reinterpret_cast<std::uintptr_t>(row.data()) % 64 / sizeof(float);
}

/// out = the weighted sum of the rows that each_row(add) passes to add(weight, row). `wide` has
/// room for a row, and may be `out`.
template <int Lanes, class T, class EachRow>
void sum_rows(T* out, float* wide, int width, const EachRow& each_row) {
  for (int c = 0; c < width; ++c) wide[c] = 0;
  each_row([&](float weight, const auto* row) {
    SimdLanes{}.each(width, [&](int c) { wide[c] += weight * row[c]; });
  });
  if (static_cast<void*>(out) != wide) convert<Lanes>(out, wide, width);
}

/// With a known width, the sum stays in registers.
template <int Lanes, class T, int Columns, class EachRow>
void sum_rows(T* out, float*, FixedWidth<Columns>, const EachRow& each_row) {
  constexpr int vectors = Columns / Lanes;
  Floats<Lanes> sums[vectors] = {};
  each_row([&](float weight, const auto* row) {
#pragma GCC unroll 32
    for (int v = 0; v < vectors; ++v) {
      Floats<Lanes> part;
      load<Lanes>(part, row + v * Lanes);
      sums[v] += weight * part;
    }
  });
#pragma GCC unroll 32
  for (int v = 0; v < vectors; ++v) store<Lanes>(out + v * Lanes, sums[v]);
}

}  // namespace sparsedist::cpu
