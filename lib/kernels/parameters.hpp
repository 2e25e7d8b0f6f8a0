#pragma once

#include <cstdint>
#include <span>

#include "lib/kernels/initializer.hpp"
#include "lib/kernels/matrix.hpp"
#include "lib/kernels/random.hpp"
#include "lib/kernels/reductions.hpp"
#include "lib/kernels/update_rule.hpp"

namespace sparsedist {

/// Fills the fp32 rectangle of a parameter that begins at (first_row, first_column).
void initialize(Stream stream, const Matrix& part, Initializer initializer, Random random,
                std::int64_t first_row = 0, int first_column = 0);

/// Scales the values, a multiple of DenseUpdate::granule, down to a norm of at most `most`.
void clip_by_norm(Stream stream, std::span<float> values, float most, Total& squared_norm);

/// All dense parameters at once.
struct DenseUpdate {
  static constexpr int granule = 256;

  Trainable parameters;
  const float* gradients;
  Bf16* rounded;       ///< gets a copy of the new weights, unless it is null
  std::int64_t count;  ///< a multiple of the granule
};

void update_dense(Stream stream, const UpdateRule& rule, const DenseUpdate& update);

}  // namespace sparsedist
