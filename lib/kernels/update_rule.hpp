#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "lib/kernels/pack.hpp"
#include "lib/spec/optimizer_spec.hpp"

namespace sparsedist {

/// Weights and their optimiser state, in device memory.
struct Trainable {
  float* weights = nullptr;
  float* squares = nullptr;   ///< Adagrad's sum (one a row if row-wise), or Adam's second moment
  float* momentum = nullptr;  ///< Adam's first moment
};

/// One step of an optimiser. The dense and table kernels, portable and tuned, all apply it.
struct UpdateRule {
  static constexpr float least_epsilon = 1e-8F;
  static constexpr double beta1 = 0.9;
  static constexpr double beta2 = 0.999;

  OptimizerType type = OptimizerType::sgd;
  float rate = 0;
  float kept = 1;  ///< what weight decay leaves of a weight
  float momentum_correction = 1;
  float squares_correction = 1;
  float epsilon = least_epsilon;
  float l2 = 0;  ///< under row-wise Adagrad: the penalty on a mean loss, times the epochs so far
  std::int64_t update = 0;  ///< its number, which keys the rounding of bf16 tables

  struct Step {
    float rate, kept;
  };

  SPARSEDIST_INLINE Step step() const { return {rate, kept}; }

  /// Updates cell i, a float or a pack of them, and returns its new weights. `step` is step(), or
  /// row_step() under row-wise Adagrad.
  template <OptimizerType Type, class W>
  SPARSEDIST_INLINE W apply(const Trainable& to, std::int64_t i, W gradient, Step step) const {
    W& weights = on_device(reinterpret_cast<W*>(to.weights))[i];
    const W updated = moved<Type>(weights, to, i, gradient, step);
    weights = updated;
    return updated;
  }

  /// Likewise, but only the state is stored. The weights are a copy, so that the loads overlap.
  template <OptimizerType Type, class W>
  SPARSEDIST_INLINE W moved(W weights, const Trainable& to, std::int64_t i, W gradient,
                            Step step) const {
    const auto cell = [i](float* array) -> W& { return on_device(reinterpret_cast<W*>(array))[i]; };
    W direction = gradient;
    if constexpr (Type == OptimizerType::adagrad) {
      const W squares = gradient * gradient + cell(to.squares);
      direction =
          numberwise([&](float g, float s) { return g / (sqrtf(s) + epsilon); }, gradient, squares);
      cell(to.squares) = squares;
    } else if constexpr (Type == OptimizerType::adam) {
      const W momentum = numberwise([](float m, float g) { return m + float{1 - beta1} * (g - m); },
                                    cell(to.momentum), gradient);
      const W squares =
          numberwise([](float s, float g) { return s + float{1 - beta2} * (g * g - s); },
                     cell(to.squares), gradient);
      direction = numberwise(
          [&](float m, float s) {
            return m * momentum_correction / (sqrtf(s * squares_correction) + epsilon);
          },
          momentum, squares);
      cell(to.momentum) = momentum;
      cell(to.squares) = squares;
    }
    return numberwise([&](float w, float d) { return step.kept * w - step.rate * d; }, weights,
                      direction);
  }

  /// Under row-wise Adagrad, whose sum `squares` already has this step's `mean_square`.
  /// A row must pay its penalty once an epoch however often it is used, so each use pays by its
  /// share of that sum. The penalty's step is implicit, and so stable at any strength.
  SPARSEDIST_INLINE Step row_step(float squares, float mean_square) const {
    const float pull = l2 > 0 && squares > 0 ? l2 * (mean_square / squares) : 0;
    const float length = rate / (sqrtf(squares) + epsilon + rate * pull);
    return {length, kept - length * pull};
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
