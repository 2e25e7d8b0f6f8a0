#pragma once

// Interactions between the vectors of width `dim` that lie side by side in each row of x.

#include "lib/kernels/matrix.hpp"
#include "mpi/device.hpp"

namespace sparsedist {

/// Every pair's dot product, in the order (0,1), (0,2), ..., (1,2), ...
void pair_dots(Stream stream, const Matrix& y, const Matrix& x, int dim);
void pair_dots_backward(Stream stream, const Target& dx, const Matrix& dy, const Matrix& x,
                        int dim);

/// The sum of those dot products, in linear time: a factorisation machine's second-order term.
void pair_dots_sum(Stream stream, const Matrix& y, const Matrix& x, int dim);
void pair_dots_sum_backward(Stream stream, const Target& dx, const Matrix& dy, const Matrix& x,
                            int dim);

/// The column of the pair (i, j), i < j, among `count` vectors.
SPARSEDIST_INLINE int pair_column(int i, int j, int count) {
  return i * (2 * count - i - 1) / 2 + j - i - 1;
}

namespace cpu {
void pair_dots(const Matrix& y, const Matrix& x, int dim);
void pair_dots_backward(const Target& dx, const Matrix& dy, const Matrix& x, int dim);
}  // namespace cpu

}  // namespace sparsedist
