#pragma once

// One binary serves every node of a mixed cluster: a loop is compiled once for each instruction
// set by inlining it into a function that has that target, and one is picked at run time.

#include <type_traits>

#include "lib/kernels/kernel_set.hpp"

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
  if (kernel_set() == KernelSet::avx512) return with_avx512(body);
  if (kernel_set() == KernelSet::avx2) return with_avx2(body);
#endif
  with_baseline(body);
}

/// Stands in for a team kernel's lanes with a vectorised loop.
struct SimdLanes {
  template <class F>
  void each(int count, const F& f) const {
#pragma GCC ivdep
    for (int i = 0; i < count; ++i) f(i);
  }
};

}  // namespace sparsedist::cpu
