#pragma once

#include <vector>

#include "lib/spec/names.hpp"

namespace sparsedist {

/// Which version of a kernel runs. A GPU runs the portable ones; so can a CPU, for tests.
enum class KernelSet { portable, baseline, avx2, avx512, avx512_bf16 };
constexpr auto names(KernelSet) {
  return std::array{"portable", "baseline", "avx2", "avx512", "avx512_bf16"};
}

/// Those that this machine can run, the fastest last.
std::vector<KernelSet> available_kernel_sets();

/// The fastest one, unless another was chosen.
KernelSet& kernel_set();

}  // namespace sparsedist
