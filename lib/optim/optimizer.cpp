#include "lib/optim/optimizer.hpp"

#include <algorithm>
#include <cmath>

namespace sparsedist {
namespace {

std::int64_t squares_per_row(OptimizerType type, std::int64_t columns) {
  if (type == OptimizerType::sgd) return 0;
  return type == OptimizerType::rowwise_adagrad ? 1 : columns;
}

std::int64_t momenta_per_row(OptimizerType type, std::int64_t columns) {
  return type == OptimizerType::adam ? columns : 0;
}

}  // namespace

double learning_rate(const Optimizers& all, const OptimizerSpec& spec, std::int64_t step) {
  const double lowest_decayed = std::min(spec.lr, 1e-7);
  if (step < all.warmup_steps) return spec.lr * step / all.warmup_steps;
  if (!all.decay || all.decay->steps == 0 || step < all.decay->start) return spec.lr;
  // After the decay, its last rate holds.
  const double steps_left = std::max<std::int64_t>(all.decay->steps - (step - all.decay->start), 1);
  return std::max(lowest_decayed, spec.lr * std::pow(steps_left / all.decay->steps, 2));
}

UpdateRule update_rule(const Optimizers& all, const OptimizerSpec& spec, std::int64_t step,
                       std::int64_t update) {
  const double rate = learning_rate(all, spec, step);
  const auto correction = [&](double beta) {
    return static_cast<float>(1 / (1 - std::pow(beta, update)));
  };
  return {spec.type,
          static_cast<float>(rate),
          static_cast<float>(1 - rate * spec.weight_decay),
          correction(UpdateRule::beta1),
          correction(UpdateRule::beta2),
          UpdateRule::least_epsilon + static_cast<float>(spec.damping / all.batch),
          static_cast<float>(spec.l2 / all.batch * std::max(1.0, update / all.steps_per_epoch)),
          update};
}

std::int64_t state_floats(OptimizerType type, std::int64_t columns) {
  return squares_per_row(type, columns) + momenta_per_row(type, columns);
}

TrainableMatrix::TrainableMatrix(std::int64_t rows, std::int64_t columns, OptimizerType type,
                                 Precision precision)
    : type_(type),
      weights_(precision == Precision::fp32 ? rows * columns : 0),
      squares_(rows * squares_per_row(type, columns)),
      momentum_(rows * momenta_per_row(type, columns)),
      rounded_(precision == Precision::bf16 ? rows * columns : 0) {
  zero_bytes({}, squares_.data(), squares_.bytes());
  zero_bytes({}, momentum_.data(), momentum_.bytes());
}

std::vector<TrainableMatrix::Array> TrainableMatrix::arrays() {
  const Array weights{"", weights_.data(), false};
  switch (type_) {
    case OptimizerType::adagrad:
      return {weights, {"adagrad_sum", squares_.data(), false}};
    case OptimizerType::rowwise_adagrad:
      return {weights, {"rowwise_adagrad_sum", squares_.data(), true}};
    case OptimizerType::adam:
      return {weights, {"adam_m", momentum_.data(), false}, {"adam_v", squares_.data(), false}};
    default:
      return {weights};
  }
}

}  // namespace sparsedist
