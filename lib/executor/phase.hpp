#pragma once

#include <array>

#include "lib/spec/names.hpp"

namespace sparsedist {

/// The parts of a step, mostly in execution order: the one vocabulary of job files, timers, traces,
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
  embedding_prune,
  embedding_prefetch,
};

struct PhaseRow {
  enum Role {
    runs_ahead,  ///< of the batch being trained, if a schedule says so
    forward,
    trains,
    follows  ///< no row of a schedule: the phase that it needs brings it along
  };

  const char* name;
  Role role;
  std::array<std::optional<Phase>, 2> needs;  ///< within one batch, it reads what these write
  const char* implied_lane = nullptr;         ///< if a schedule may leave it out

  bool reads(Phase writer) const { return needs[0] == writer || needs[1] == writer; }
};

inline constexpr auto phase_rows = [] {
  using enum Phase;
  using enum PhaseRow::Role;
  // clang-format off
  return std::to_array<PhaseRow>({
      {"load_batch",            runs_ahead,     {}, "loader"},
      {"copy_batch_to_device",  runs_ahead,     {load_batch}},
      {"input_post_proc",       runs_ahead,     {copy_batch_to_device}},
      {"input_splits_dist",     runs_ahead,     {input_post_proc}},
      {"input_data_dist",       runs_ahead,     {input_splits_dist}},
      {"embedding_lookup",      runs_ahead,     {input_data_dist}},
      {"embedding_output_dist", runs_ahead,     {embedding_lookup}},
      {"dense_forward",         forward,        {embedding_output_dist}},
      {"dense_backward",        trains,         {dense_forward}},
      {"embedding_grad_dist",   trains,         {dense_backward}},
      {"embedding_backward",    trains,         {dense_forward}},  // the ids of inline lookups
      {"embedding_update",      trains,         {embedding_grad_dist, embedding_backward}},
      {"dense_all_reduce",      trains,         {dense_backward}, "dense"},
      {"dense_optimizer_step",  trains,         {dense_backward, dense_all_reduce}},
      {"embedding_prune",       follows,        {embedding_update}},
      {"embedding_prefetch",    follows,        {input_data_dist}}});
  // clang-format on
}();

inline constexpr int phase_count = phase_rows.size();

constexpr const PhaseRow& row_of(Phase phase) { return phase_rows[static_cast<int>(phase)]; }

constexpr auto names(Phase) {
  std::array<const char*, phase_count> all{};
  for (int i = 0; i < phase_count; ++i) all[i] = phase_rows[i].name;
  return all;
}

template <class T>
struct PerPhase : std::array<T, phase_count> {
  T& operator[](Phase phase) { return this->data()[static_cast<int>(phase)]; }
  const T& operator[](Phase phase) const { return this->data()[static_cast<int>(phase)]; }
};

}  // namespace sparsedist
