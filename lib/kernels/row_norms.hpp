#pragma once

// Kernels that normalise each row on its own.

#include "lib/kernels/reductions.hpp"

namespace sparsedist {

struct LayerNorm {
  const float* gain = nullptr;  ///< both or neither
  const float* bias = nullptr;
  float epsilon = 1e-5F;
};

void layer_norm(Stream stream, LayerNorm norm, const Matrix& y, const Matrix& x);
/// `dx` may be empty. With a gain, it leaves in dy each row's share of the gain's gradient.
void layer_norm_backward(Stream stream, LayerNorm norm, const Target& dx, const Matrix& dy,
                         const Matrix& x);

/// y = x / max(|x|, 1e-6).
void unit_rows(Stream stream, const Matrix& y, const Matrix& x);
void unit_rows_backward(Stream stream, const Target& dx, const Matrix& dy, const Matrix& x);

}  // namespace sparsedist
