#pragma once

#include <span>
#include <vector>

#include "lib/graph/graph.hpp"
#include "lib/kernels/reductions.hpp"
#include "lib/optim/optimizer.hpp"
#include "lib/spec/state_array.hpp"
#include "mpi/transport.hpp"

namespace sparsedist {

/// A graph's parameters, the same on every rank. They share one arena and so do their gradients:
/// one all-reduce, one optimiser launch.
class DenseParameters {
 public:
  /// Floats after the gradients that ride on their all-reduce.
  static constexpr int ballot_size = 4;

  /// Without an optimiser it keeps no gradients.
  DenseParameters(const std::vector<Parameter>& parameters, Precision precision,
                  std::optional<OptimizerType> optimizer);
  /// Collective. Moves the gradients to where the node's ranks can sum them in place.
  void share_gradients(int rank, Transport& transport);

  void initialize(std::uint64_t seed);
  /// Must follow any change to the master weights but update()'s.
  void round_operands();
  /// Also spoils the ballot's loss if a gradient is not finite.
  void update(Stream stream, const UpdateRule& rule, std::optional<double> clip_norm);

  Precision precision() const { return precision_; }
  float* master(int parameter) { return arena_of(parameter) + offsets_[parameter]; }
  /// What matrix products read.
  Matrix operand(int parameter);
  Matrix gradient(int parameter) { return shaped(parameter, gradients_.data(), Precision::fp32); }
  std::span<float> gradients_and_ballot() { return gradients_; }
  float* ballot() { return gradients_.data() + size(); }

  std::vector<StateArray> state(bool is_copy);

 private:
  std::int64_t size() const { return sizes_[true]; }
  float* arena_of(int parameter) {
    return parameters_[parameter].is_trained ? weights_.view().weights : statistics_.data();
  }
  std::vector<std::int64_t> lay_out();
  Matrix shaped(int parameter, void* arena, Precision precision) const;

  const std::vector<Parameter>& parameters_;
  Precision precision_;
  std::array<std::int64_t, 2> sizes_{};  ///< of the statistics, and of what is trained
  std::vector<std::int64_t> offsets_;
  TrainableMatrix weights_;
  DeviceBuffer<float> statistics_;
  DeviceBuffer<Bf16> rounded_;
  DeviceBuffer<float> private_gradients_;
  std::shared_ptr<NodeMemory> shared_gradients_;
  std::span<float> gradients_ = private_gradients_.span();  ///< in one of those two
  Total squared_norm_;
  DeviceBuffer<float> gradient_sums_, scratch_;
};

}  // namespace sparsedist
