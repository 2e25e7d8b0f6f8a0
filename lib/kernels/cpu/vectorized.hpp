#pragma once

// One binary serves every node of a mixed cluster: a loop is compiled once for each instruction
// set by inlining it into a function that has that target, and one is picked at run time.

#include <cmath>
#include <cstring>
#include <type_traits>

#include "lib/kernels/kernel_set.hpp"

// A loop that is unrolled early does not vectorise. nvcc would warn of the pragma.
#ifdef __CUDACC__
#define SPARSEDIST_KEEP_LOOP
#else
#define SPARSEDIST_KEEP_LOOP _Pragma("GCC unroll 1")
#endif

namespace sparsedist::cpu {

template <int Count>
using FloatLanes = std::integral_constant<int, Count>;

/// A register's worth of T, at any address.
template <class T, int Lanes>
struct VectorOf {
  using type [[gnu::vector_size(sizeof(T) * Lanes), gnu::aligned(sizeof(T)), gnu::may_alias]] = T;
};

template <class Body>
[[gnu::flatten]] void with_baseline(const Body& body) {
  body(FloatLanes<4>{});
}

#ifdef __x86_64__
template <class Body>
[[gnu::flatten, gnu::target("avx2,fma")]] void with_avx2(const Body& body) {
  body(FloatLanes<8>{});
}

template <class Body>
[[gnu::flatten, gnu::target("avx2,fma,avx512f,avx512vl,avx512bw,avx512dq")]] void with_avx512(
    const Body& body) {
  body(FloatLanes<16>{});
}
#endif

/// Runs body(floats in a register) with the chosen instructions. Call it inside a parallel region:
/// a region within `body` would be outlined without them.
template <class Body>
void vectorized(const Body& body) {
#ifdef __x86_64__
  if (kernel_set() >= KernelSet::avx512) return with_avx512(body);
  if (kernel_set() == KernelSet::avx2) return with_avx2(body);
#endif
  with_baseline(body);
}

/// For rows too short for a call of memcpy to pay.
template <class T>
void copy_row(T* to, const T* from, int count) {
  constexpr int step = 32 / sizeof(T);
  int c = 0;
  SPARSEDIST_KEEP_LOOP
  for (; c + step <= count; c += step) std::memcpy(to + c, from + c, step * sizeof(T));
  for (; c < count; ++c) to[c] = from[c];
}

/// Stands in for a team kernel's lanes with a vectorised loop.
struct SimdLanes {
  template <class F>
  void each(int count, const F& f) const {
#pragma GCC ivdep
    for (int i = 0; i < count; ++i) f(i);
  }

  template <class F>
  float sum(int count, const F& f) const {
    return fold(count, 0, f, [](float a, float b) { return a + b; });
  }
  template <class F>
  float largest(int count, const F& f) const {
    return fold(count, -INFINITY, f, [](float a, float b) { return a > b ? a : b; });
  }

 private:
  /// In one order for every instruction set.
  template <class F, class Join>
  static float fold(int count, float start, const F& f, const Join& join) {
    constexpr int width = 16;
    float parts[width];
    for (float& part : parts) part = start;
    int first = 0;
    for (; first + width <= count; first += width) {
#pragma GCC ivdep
      SPARSEDIST_KEEP_LOOP
      for (int i = 0; i < width; ++i) parts[i] = join(parts[i], f(first + i));
    }
    SPARSEDIST_KEEP_LOOP
    for (int i = 0; i < 8; ++i) parts[i] = join(parts[i], parts[i + 8]);
    SPARSEDIST_KEEP_LOOP
    for (int i = 0; i < 4; ++i) parts[i] = join(parts[i], parts[i + 4]);
    float all = join(join(parts[0], parts[2]), join(parts[1], parts[3]));
    for (; first < count; ++first) all = join(all, f(first));
    return all;
  }
};

}  // namespace sparsedist::cpu
