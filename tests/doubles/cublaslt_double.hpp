#pragma once

// A test double of cuBLASLt that multiplies, column-major, in plain loops. A call that breaks a
// rule of cublasLt.h ends the program, since an error status would only send the caller to its
// fallback.

#include <cstdint>
#include <string>

#include "tests/doubles/cuda_double.hpp"

namespace sparsedist::doubles {

/// What the library refuses, besides a bias on a product with a side of 1:
///   "epilogues"   the heuristic finds nothing with a bias or a ReLU
///   "late"        it does, but cublasLtMatmul then refuses
///   "everything"
inline std::string cublaslt_refuses = environment("DOUBLE_CUBLASLT_REFUSES");

struct ProductCounts {
  std::int64_t fused = 0;
  std::int64_t plain = 0;
  std::int64_t misaligned = 0;  ///< for Hopper's fast kernels, which need 16 bytes
};
inline ProductCounts products;

}  // namespace sparsedist::doubles
