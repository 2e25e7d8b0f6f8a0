#pragma once

#include <cstdint>
#include <optional>

#include "lib/spec/names.hpp"

namespace sparsedist {

enum class OptimizerType { sgd, adagrad, adam, rowwise_adagrad };
constexpr auto names(OptimizerType) {
  return std::array{"sgd", "adagrad", "adam", "rowwise_adagrad"};
}

struct OptimizerSpec {
  OptimizerType type = OptimizerType::adagrad;
  double lr = 0.01;
  double weight_decay = 0;
  /// Joins the root by which an adaptive optimiser divides, in units of one sample's gradient.
  /// So a weight that few samples speak for stays near its start.
  double damping = 0;
  /// For row-wise Adagrad: half of this times a row's squared norm joins the summed loss of an
  /// epoch.
  double l2 = 0;

  bool operator==(const OptimizerSpec&) const = default;
};

struct RateDecay {
  std::int64_t start = 0;
  std::int64_t steps = 0;
  double share = 0;  ///< of the epochs, at their end; it stands for the two above
};

struct Optimizers {
  OptimizerSpec dense;
  OptimizerSpec tables{OptimizerType::rowwise_adagrad};
  std::int64_t warmup_steps = 0;
  std::optional<RateDecay> decay;
  std::optional<double> clip_norm;  ///< of the dense gradients
  std::int64_t batch = 1;           ///< over which gradients are averaged
  double steps_per_epoch = 1;
  std::optional<OptimizerSpec> wide;  ///< for first-order weights, in place of their table's
};

}  // namespace sparsedist
