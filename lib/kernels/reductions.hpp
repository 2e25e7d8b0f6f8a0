#pragma once

// Kernels that sum over the batch, in an order fixed by the shape alone.

#include "lib/kernels/matrix.hpp"
#include "mpi/buffer.hpp"

namespace sparsedist {

using Scratch = DeviceBuffer<float>;

/// One float64 sum, with room for its parts. It stays on the device, so the host goes on.
struct Total {
  static constexpr std::int64_t fan = 256;
  static constexpr std::int64_t first_level = fan * fan;

  DeviceBuffer<double> sums{1 + fan + first_level};

  const double* value() const { return sums.data(); }
};

/// Here and below, `sums` is aligned to 16 bytes.
void sum_columns(Stream stream, float* sums, const Matrix& x, Scratch& scratch);

/// A ReLU's and a bias's backward pass in one: zeroes dy where y is not positive, then sums it.
void mask_and_sum_columns(Stream stream, float* sums, const Matrix& dy, const Matrix& y,
                          Scratch& scratch);

/// Of a cross layer, y = x0 * wide + x, where `wide` ends in a bias. x0 and x may be one matrix.
struct CrossGradients {
  Target x0;
  Matrix wide;
  Target x;
  float* bias;
};

/// All four in one pass over dy.
void cross_backward(Stream stream, const CrossGradients& gradients, const Matrix& dy,
                    const Matrix& x0, const Matrix& wide, Scratch& scratch);

}  // namespace sparsedist
