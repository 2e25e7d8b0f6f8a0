#pragma once

// Kernels in which each output cell stands alone. Operands have the target's shape and, except
// where said, its precision.

#include "lib/kernels/matrix.hpp"
#include "lib/kernels/random.hpp"
#include "lib/spec/activation.hpp"
#include "mpi/device.hpp"

namespace sparsedist {

void fill(Stream stream, const Matrix& out, float value);
/// From any precision.
void assign(Stream stream, const Target& out, const Matrix& x);
/// Likewise.
void scale(Stream stream, const Target& out, const Matrix& x, float factor);
void multiply(Stream stream, const Target& out, const Matrix& a, const Matrix& b);
/// out = a * b + c.
void multiply_add(Stream stream, const Matrix& out, const Matrix& a, const Matrix& b,
                  const Matrix& c);

void activate(Stream stream, Activation activation, const Matrix& y, const Matrix& x);
/// Works from the output alone, and in place if dx is dy.
void activate_backward(Stream stream, Activation activation, const Target& dx, const Matrix& dy,
                       const Matrix& y);

/// y = x sigmoid(x).
void silu(Stream stream, const Matrix& y, const Matrix& x);
void silu_backward(Stream stream, const Target& dx, const Matrix& dy, const Matrix& x);

/// It follows the step and each sample's row number, both in device memory.
struct DropoutMask {
  float rate;
  Random random;
  const std::int64_t* step;
  const std::int64_t* row_numbers;
};

/// Zeroes a share of the cells and scales up the rest. The same call is the backward pass.
void drop_out(Stream stream, const Target& out, const Matrix& x, const DropoutMask& mask);

}  // namespace sparsedist
