#pragma once

// What the portable attention and the CPU's have in common.

#include "lib/kernels/attention.hpp"
#include "lib/kernels/exponential.hpp"

namespace sparsedist {

SPARSEDIST_INLINE int age_bucket(double age) {
  constexpr int below_one = 2 * 127 - 1;
  const int bucket = (bits_as<std::int32_t>(static_cast<float>(age)) >> 22) - below_one;
  return bucket < 0 ? 0 : lesser(bucket, age_buckets - 1);
}

SPARSEDIST_INLINE double time_at(const Attention& attention, std::int64_t sequence, int place) {
  return bits_as<double>(attention.times.id(sequence, place));
}

/// Decides which of a row's weights are dropped.
SPARSEDIST_INLINE Random dropout_of(const Attention& attention, std::int64_t row, int head) {
  return attention.random.at(*attention.step).at(attention.tokens.keys[row]).at(head);
}

/// Of the output, with what makes up for the dropped weights.
SPARSEDIST_INLINE float whole_output_scale(const Attention& attention) {
  return attention.dropout < 1 ? attention.output_scale / (1 - attention.dropout) : 0;
}

struct Silu {
  float value, slope;

  SPARSEDIST_INLINE explicit Silu(float z) {
    const float gate = logistic(z);
    value = z * gate;
    slope = gate + value * (1 - gate);
  }
};

/// Each piece of work sums the biases' gradients in a row of its own, so that none waits for
/// another and their timing changes nothing. An unwanted bias has no columns.
struct BiasParts {
  BiasParts(const Attention& attention, const AttentionGradients& to)
      : distances(attention.by_distance && to.by_distance
                      ? lesser<std::int64_t>(attention.distances, attention.tokens.longest)
                      : 0),
        ages(attention.by_age && to.by_age ? age_buckets : 0) {}

  SPARSEDIST_INLINE int columns() const { return distances + ages; }
  SPARSEDIST_INLINE float* by_distance(std::int64_t row) const { return data + row * columns(); }
  SPARSEDIST_INLINE float* by_age(std::int64_t row) const { return by_distance(row) + distances; }

  int distances;  ///< that a sequence can reach
  int ages;
  float* data = nullptr;
  std::int64_t rows = 0;
};

namespace cpu {
// Neither writes the spare rows.
void attend(const Attention& attention, const Matrix& y, Scratch& scratch);
BiasParts attend_backward(const Attention& attention, const AttentionGradients& to,
                          const Matrix& dy, Scratch& scratch);
}  // namespace cpu

}  // namespace sparsedist
