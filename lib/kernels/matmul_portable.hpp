#pragma once

#include "lib/kernels/matmul.hpp"
#include "lib/kernels/reductions.hpp"

namespace sparsedist {

/// Any product, without a library. It reuses nothing that it reads, so it is fast only if a side
/// of the product is 1.
void multiply_portably(Stream stream, const Product& product, Scratch& scratch);

}  // namespace sparsedist
