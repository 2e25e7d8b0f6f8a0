#pragma once

#include <cstdint>
#include <vector>

#include "lib/kernels/update_rule.hpp"
#include "lib/spec/optimizer_spec.hpp"
#include "mpi/buffer.hpp"

namespace sparsedist {

/// The learning rate of step `step`, counted from 1.
double learning_rate(const Optimizers& all, const OptimizerSpec& spec, std::int64_t step);

/// `update` is the age of the state after this step, counted from 1.
UpdateRule update_rule(const Optimizers& all, const OptimizerSpec& spec, std::int64_t step,
                       std::int64_t update);

/// The floats of state that an optimiser keeps for a row of `columns` weights.
std::int64_t state_floats(OptimizerType type, std::int64_t columns);

/// A matrix of weights, uninitialised, with its optimiser's state at zero.
class TrainableMatrix {
 public:
  /// The weights, or one array of the state.
  struct Array {
    const char* name;  ///< in a model's file; empty for the weights
    float* data;       ///< null for weights in bf16
    bool is_per_row;
  };

  TrainableMatrix(std::int64_t rows, std::int64_t columns, OptimizerType type,
                  Precision precision = Precision::fp32);

  Trainable view() { return {weights_.data(), squares_.data(), momentum_.data()}; }
  Bf16* rounded() { return rounded_.data(); }
  /// The same names in the same order for any shape, an empty one too.
  std::vector<Array> arrays();

 private:
  OptimizerType type_;
  DeviceBuffer<float> weights_, squares_, momentum_;
  DeviceBuffer<Bf16> rounded_;
};

}  // namespace sparsedist
