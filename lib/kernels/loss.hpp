#pragma once

#include <cmath>
#include <span>

#include "lib/kernels/reductions.hpp"
#include "lib/spec/task_spec.hpp"

namespace sparsedist {

/// Binary cross-entropy, in nats, without overflow at any logit.
SPARSEDIST_INLINE double log_loss(double logit, double label) {
  return (logit > 0 ? logit : 0) - logit * label + log1p(exp(-fabs(logit)));
}

/// How a task reads a model's outputs for one sample, which `output(c)` gives. A regression's are
/// relative to the targets' mean and spread, so that neither its rates nor its weight among other
/// tasks depend on the target's unit.
class TaskLoss {
 public:
  explicit TaskLoss(const TaskSpec& task)
      : type_(task.type),
        loss_(task.loss),
        width_(task.width()),
        mean_(task.mean),
        deviation_(task.deviation) {}

  SPARSEDIST_INLINE int width() const { return width_; }

  /// What all of a sample's columns share: the softmax's log divisor.
  template <class Output>
  SPARSEDIST_INLINE double normaliser(const Output& output) const {
    if (type_ != TaskType::multiclass) return 0;
    double largest = output(0), sum = 0;
    for (int c = 1; c < width_; ++c) largest = fmax(largest, double{output(c)});
    for (int c = 0; c < width_; ++c) sum += exp(output(c) - largest);
    return largest + log(sum);
  }

  /// Of one column: a probability, or a regression's value.
  SPARSEDIST_INLINE double prediction(double output, double normaliser) const {
    if (type_ == TaskType::multiclass) return exp(output - normaliser);
    if (type_ != TaskType::regression) return 1 / (1 + exp(-output));
    return loss_ == RegressionLoss::poisson ? mean_ * exp(output) : mean_ + deviation_ * output;
  }

  template <class Output>
  SPARSEDIST_INLINE double loss(const Output& output, double normaliser, double target) const {
    if (type_ == TaskType::multiclass) return normaliser - output(static_cast<int>(target));
    const double x = output(0);
    if (type_ != TaskType::regression) return log_loss(x, target);
    const double y = relative(target), miss = fabs(x - y);
    if (loss_ == RegressionLoss::poisson) return exp(x) - y + (y > 0 ? y * (log(y) - x) : 0);
    return loss_ == RegressionLoss::huber && miss > 1 ? miss - 0.5 : miss * miss / 2;
  }

  /// The loss's derivative by column c.
  SPARSEDIST_INLINE double slope(int c, double output, double normaliser, double target) const {
    if (type_ == TaskType::multiclass) return prediction(output, normaliser) - (c == target);
    if (type_ != TaskType::regression) return prediction(output, normaliser) - target;
    if (loss_ == RegressionLoss::poisson) return exp(output) - relative(target);
    const double miss = output - relative(target);
    return loss_ == RegressionLoss::huber && fabs(miss) > 1 ? copysign(1.0, miss) : miss;
  }

 private:
  SPARSEDIST_INLINE double relative(double target) const {
    return loss_ == RegressionLoss::poisson ? target / mean_ : (target - mean_) / deviation_;
  }

  TaskType type_;
  RegressionLoss loss_;
  int width_;
  double mean_, deviation_;
};

struct LossTerms {
  TaskLoss task;
  Matrix outputs;  ///< in any precision
  const float* labels;
  const double* targets;  ///< in their place, unless null; NaN leaves a sample out
  int target_stride;
  const float* weights;
  double scale;  ///< the loss's factor, over the global batch's weight
};

/// The gradient of the global batch's mean loss, and in `loss` this rank's share of that mean.
void loss_backward(Stream stream, const LossTerms& terms, const Target& gradient, Total& loss);

/// Fills the floats that ride on the dense all-reduce: the sum of the losses, then a one-hot
/// signal. `losses` is in device memory.
void write_ballot(Stream stream, float* ballot, int size, std::span<const double* const> losses,
                  int signal);

/// Makes *loss NaN if one of the few values is not finite.
void spoil_unless_finite(Stream stream, float* loss, std::span<const float> values);

}  // namespace sparsedist
