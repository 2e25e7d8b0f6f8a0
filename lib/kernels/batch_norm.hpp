#pragma once

// Batch normalisation over all ranks' rows. Between two of these steps the ranks sum `shared`.

#include "lib/kernels/reductions.hpp"

namespace sparsedist {

struct BatchNorm {
  static constexpr float epsilon = 1e-5F;
  static constexpr float momentum = 0.1F;

  /// A rank's sums, squared deviations and count. The others leave its slot zero, so summing the
  /// slots gathers them.
  static constexpr int slot_floats(int width) { return 2 * aligned(width) + aligned_columns; }
  SPARSEDIST_INLINE static constexpr int aligned(int width) {
    return round_up(width, aligned_columns);
  }

  int width;
  const float *gain, *bias;
  float *running_mean, *running_variance;
  float* shared;  ///< a slot for each rank
  float* batch;   ///< one slot: the global batch's means, variances and count; null in evaluation
};

void offer_moments(Stream stream, const BatchNorm& norm, int rank, const Matrix& x,
                   Scratch& scratch);
/// In rank order. Also moves the running statistics.
void merge_moments(Stream stream, const BatchNorm& norm, int ranks);
void batch_norm(Stream stream, const BatchNorm& norm, const Matrix& y, const Matrix& x);

/// Puts this rank's share of the bias's gradient, and then of the gain's, in the first slot.
void offer_slopes(Stream stream, const BatchNorm& norm, const Matrix& dy, const Matrix& x,
                  Scratch& scratch);
void batch_norm_backward(Stream stream, const BatchNorm& norm, const Target& dx, const Matrix& dy,
                         const Matrix& x);

}  // namespace sparsedist
