#pragma once

#include <cmath>

#include "lib/kernels/element.hpp"

namespace sparsedist {

/// e^x within 2e-7 of itself, for x in [-87, 88]; below that 0, and above it e^88. Unlike expf, it
/// lets a CPU's loop vectorise.
SPARSEDIST_INLINE float exponential(float x) {
  const float held = x < -87.F ? -87.F : x > 88.F ? 88.F : x;
#ifdef __CUDA_ARCH__
  return x < -87.F ? 0 : expf(held);
#else
  constexpr float rounder = 0x1.8p23F;  // adding it leaves an integer in the mantissa
  const float shifted = held * 1.44269504F + rounder, twos = shifted - rounder;
  const float r = held - twos * 0.693359375F + twos * 2.12194440e-4F;
  const float tail = 0.499991506F + r * (0.166676357F + r * (0.0418979749F + r * 0.00829031691F));
  const float power = bits_as<float>((bits_as<std::uint32_t>(shifted) + 127) << 23);
  return x < -87.F ? 0 : (1 + r * (0.999999702F + r * tail)) * power;
#endif
}

SPARSEDIST_INLINE float logistic(float x) { return 1 / (1 + exponential(-x)); }

}  // namespace sparsedist
