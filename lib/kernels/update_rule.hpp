#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "lib/kernels/element.hpp"
#include "lib/optim/optimizer_spec.hpp"

namespace sparsedist {

/// Weights and their optimiser state, in device memory.
struct Trainable {
  float* weights = nullptr;
  float* squares = nullptr;   ///< Adagrad's sum (one a row if row-wise), or Adam's second moment
  float* momentum = nullptr;  ///< Adam's first moment
};

/// One step of an optimiser. The dense and table kernels, portable and tuned, all apply it.
struct UpdateRule {
  static constexpr float epsilon = 1e-8F;
  static constexpr double beta1 = 0.9;
  static constexpr double beta2 = 0.999;

  OptimizerType type = OptimizerType::sgd;
  float rate = 0;
  float kept = 1;  ///< what weight decay leaves of a weight
  float momentum_correction = 1;
  float squares_correction = 1;

  /// Updates element i. `step` is the rate, or row_step() under row-wise Adagrad.
  template <OptimizerType Type>
  SPARSEDIST_INLINE void apply(const Trainable& to, std::int64_t i, float gradient,
                               float step) const {
    float direction = gradient;
    if constexpr (Type == OptimizerType::adagrad) {
      const float squares = to.squares[i] += gradient * gradient;
      direction /= sqrtf(squares) + epsilon;
    } else if constexpr (Type == OptimizerType::adam) {
      const float momentum = to.momentum[i] += float{1 - beta1} * (gradient - to.momentum[i]);
      const float squares = to.squares[i] +=
          float{1 - beta2} * (gradient * gradient - to.squares[i]);
      direction = momentum * momentum_correction / (sqrtf(squares * squares_correction) + epsilon);
    }
    to.weights[i] = kept * to.weights[i] - step * direction;
  }

  /// Adds to the row's accumulator under row-wise Adagrad.
  SPARSEDIST_INLINE float row_step(const Trainable& to, std::int64_t row, float mean_square) const {
    return rate / (sqrtf(to.squares[row] += mean_square) + epsilon);
  }
};

template <OptimizerType Type>
using Optimizer = std::integral_constant<OptimizerType, Type>;

/// Calls f(Optimizer<type>), so that a kernel's inner loop has no branch.
template <class F>
void with_optimizer(OptimizerType type, F&& f) {
  using enum OptimizerType;
  switch (type) {
    case sgd:
      return f(Optimizer<sgd>{});
    case adagrad:
      return f(Optimizer<adagrad>{});
    case adam:
      return f(Optimizer<adam>{});
    case rowwise_adagrad:
      return f(Optimizer<rowwise_adagrad>{});
  }
}

}  // namespace sparsedist
