#pragma once

#include <cmath>
#include <span>

#include "lib/kernels/reductions.hpp"

namespace sparsedist {

/// Binary cross-entropy, in nats, without overflow at any logit.
SPARSEDIST_INLINE double log_loss(double logit, double label) {
  return (logit > 0 ? logit : 0) - logit * label + log1p(exp(-fabs(logit)));
}

struct LossTerms {
  Matrix logits;  ///< in any precision
  const float* labels;
  const float* weights;
  double scale;  ///< one over the global batch's weight
};

/// The gradient of the global batch's mean loss, and in `loss` this rank's share of that mean.
void log_loss_backward(Stream stream, const LossTerms& terms, const Target& gradient, Total& loss);

/// Fills the floats that ride on the dense all-reduce: the loss, then a one-hot signal.
void write_ballot(Stream stream, float* ballot, int size, const double* loss, int signal);

/// Makes *loss NaN if one of the few values is not finite.
void spoil_unless_finite(Stream stream, float* loss, std::span<const float> values);

}  // namespace sparsedist
