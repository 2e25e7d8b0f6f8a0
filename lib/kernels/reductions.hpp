#pragma once

// Kernels that sum over the batch or along a row, in an order fixed by the shape alone.

#include "lib/kernels/matrix.hpp"
#include "mpi/buffer.hpp"

namespace sparsedist {

using Scratch = DeviceBuffer<float>;

void sum_columns(Stream stream, float* sums, const Matrix& x, Scratch& scratch);

/// A ReLU's and a bias's backward pass in one: zeroes dy where y is not positive, then sums it.
void mask_and_sum_columns(Stream stream, float* sums, const Matrix& dy, const Matrix& y,
                          Scratch& scratch);

struct LayerNorm {
  const float* gain;
  const float* bias;
  static constexpr float epsilon = 1e-5F;
};

void layer_norm(Stream stream, LayerNorm norm, const Matrix& y, const Matrix& x);
/// `dx` may be empty. Overwrites dy.
void layer_norm_backward(Stream stream, LayerNorm norm, const Target& dx, float* gain_gradient,
                         const Matrix& dy, const Matrix& x, Scratch& scratch);

}  // namespace sparsedist
