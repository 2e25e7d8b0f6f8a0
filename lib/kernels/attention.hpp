#pragma once

// Causal attention within each of many sequences. No length x length matrix outlives a tile.

#include "lib/kernels/bags.hpp"
#include "lib/kernels/random.hpp"
#include "lib/kernels/reductions.hpp"
#include "lib/kernels/tokens.hpp"
#include "lib/spec/names.hpp"

namespace sparsedist {

/// How a token's logits become the weights of the values.
enum class Weighting { softmax, silu };
constexpr auto names(Weighting) { return std::array{"softmax", "silu"}; }

inline constexpr int age_buckets = 129;
inline constexpr int widest_head = 128;

/// For each head, and places j <= i of a sequence:
///   z(i, j) = logit_scale * q_i . k_j + by_distance[min(i - j, distances - 1)] + by_age[bucket],
///   y_i = output_scale * sum over j of dropout(weighting(z(i, j))) v_j.
/// The bucket of d = time_i - time_j is 0 if d < 1, and else 1 + floor(2 log2 d), at most 128,
/// taken as twice the exponent of the float d plus its mantissa's first bit.
struct Attention {
  Tokens tokens;
  Matrix queries, keys, values;  ///< the heads side by side; the first two are equally wide
  int heads = 1;
  Weighting weighting = Weighting::softmax;
  float logit_scale = 1;
  float output_scale = 1;

  const float* by_distance = nullptr;  ///< or no such term; the heads share it
  int distances = 0;
  const float* by_age = nullptr;  ///< likewise
  Bags times;                     ///< for `by_age`: a bag a sequence, of doubles' bits, ascending

  /// Cell (i, j) of head h is dropped if
  /// random.at(*step).at(tokens.keys[row of i]).at(h).uniform(j) < dropout.
  float dropout = 0;
  Random random;
  const std::int64_t* step = nullptr;
};

/// A target without data, or a null pointer, is not wanted. Two targets may be one matrix, of which
/// the later accumulates. The biases' gradients are overwritten.
struct AttentionGradients {
  Target queries, keys, values;
  float* by_distance = nullptr;
  float* by_age = nullptr;
};

void attend(Stream stream, const Attention& attention, const Matrix& y, Scratch& scratch);
void attend_backward(Stream stream, const Attention& attention, const AttentionGradients& to,
                     const Matrix& dy, const Matrix& y, Scratch& scratch);

}  // namespace sparsedist
