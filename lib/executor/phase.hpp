#pragma once

#include <array>

#include "lib/spec/names.hpp"

namespace sparsedist {

/// The parts of a step, in execution order: the one vocabulary of job files, timers, traces,
/// results and error messages.
enum class Phase {
  load_batch,
  copy_batch_to_device,
  input_post_proc,
  input_splits_dist,
  input_data_dist,
  embedding_lookup,
  embedding_output_dist,
  dense_forward,
  dense_backward,
  embedding_grad_dist,
  embedding_backward,
  embedding_update,
  dense_all_reduce,
  dense_optimizer_step,
  embedding_prune,  ///< not a row: embedding_update brings it along
};

constexpr auto names(Phase) {
  return std::array{
      "load_batch",       "copy_batch_to_device", "input_post_proc",       "input_splits_dist",
      "input_data_dist",  "embedding_lookup",     "embedding_output_dist", "dense_forward",
      "dense_backward",   "embedding_grad_dist",  "embedding_backward",    "embedding_update",
      "dense_all_reduce", "dense_optimizer_step", "embedding_prune"};
}

inline constexpr int phase_count = names(Phase{}).size();

template <class T>
struct PerPhase : std::array<T, phase_count> {
  T& operator[](Phase phase) { return this->data()[static_cast<int>(phase)]; }
  const T& operator[](Phase phase) const { return this->data()[static_cast<int>(phase)]; }
};

}  // namespace sparsedist
