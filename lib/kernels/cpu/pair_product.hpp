#pragma once

#include "lib/kernels/matmul.hpp"
#include "mpi/buffer.hpp"

namespace sparsedist::cpu {

/// A product of bf16 operands, where kernel_set() is avx512_bf16.
void multiply_pairs(const Product& product, DeviceBuffer<std::byte>& scratch);

}  // namespace sparsedist::cpu
