#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>

#include "lib/spec/precision.hpp"

/// Marks a function that kernels call, without bringing in Kokkos's headers.
#ifdef __CUDACC__
#define SPARSEDIST_INLINE __host__ __device__ inline
#else
#define SPARSEDIST_INLINE inline
#endif

/// Goes before a loop whose turns each wait for memory, so that a GPU has several under way.
#ifdef __CUDA_ARCH__
#define SPARSEDIST_OVERLAP_LOADS _Pragma("unroll 4")
#else
#define SPARSEDIST_OVERLAP_LOADS
#endif

namespace sparsedist {

/// Like std::bit_cast, which device code cannot call.
template <class To, class From>
SPARSEDIST_INLINE To bits_as(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

/// nvcc cannot tell which memory a loaded pointer leads to, and would check at every use.
template <class T>
SPARSEDIST_INLINE T* on_device(T* pointer) {
#ifdef __CUDA_ARCH__
  __builtin_assume(__isGlobal(pointer));
#endif
  return pointer;
}

/// The upper half of a float, rounded to the nearest even.
class Bf16 {
 public:
  Bf16() = default;
  SPARSEDIST_INLINE Bf16(float value) {
    const auto all = bits_as<std::uint32_t>(value);
    const bool is_nan = (all & 0x7fffffff) > 0x7f800000;
    bits_ = (is_nan ? all | 0x400000 : all + 0x7fff + (all >> 16 & 1)) >> 16;
  }
  SPARSEDIST_INLINE operator float() const { return bits_as<float>(std::uint32_t{bits_} << 16); }

 private:
  std::uint16_t bits_;
};

/// Calls `f` with a value of the type that stores `precision`.
template <class F>
void with_element(Precision precision, F&& f) {
  if (precision == Precision::fp32) {
    f(float{});
  } else {
    f(Bf16{});
  }
}

template <class T>
SPARSEDIST_INLINE constexpr T divide_up(T count, std::type_identity_t<T> unit) {
  return (count + unit - 1) / unit;
}

template <class T>
SPARSEDIST_INLINE constexpr T round_up(T count, std::type_identity_t<T> unit) {
  return divide_up(count, unit) * unit;
}

template <class T>
SPARSEDIST_INLINE T lesser(T a, T b) {
  return b < a ? b : a;
}

}  // namespace sparsedist
