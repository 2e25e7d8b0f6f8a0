#pragma once

#include <cstdint>
#include <span>

#include "lib/kernels/matrix.hpp"
#include "lib/kernels/random.hpp"
#include "lib/kernels/reductions.hpp"
#include "lib/kernels/update_rule.hpp"
#include "lib/spec/initializer.hpp"

namespace sparsedist {

/// Fills the rectangle of a parameter that begins at (first_row, first_column). Only a uniform one
/// may be in bf16.
void initialize(Stream stream, const Matrix& part, Initializer initializer, Random random,
                std::int64_t first_row = 0, int first_column = 0);

/// Sets bit r % 32 of word r / 32 - first_row / 32 if the part's share of row r differs from what
/// a uniform initializer of this bound gave it, and clears those words' other bits.
void mark_changed_rows(Stream stream, const Matrix& part, float bound, Random random,
                       std::int64_t first_row, int first_column, std::uint32_t* words);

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
