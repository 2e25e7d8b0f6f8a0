// The built-in schedules. A new one is a new entry in this table, and nothing else.

#include <algorithm>

#include "lib/executor/schedule.hpp"
#include "mpi/error.hpp"

namespace sparsedist {
namespace {

struct NamedSchedule {
  std::string_view name;
  Schedule rows;
};

const std::vector<NamedSchedule>& built_in_schedules() {
  using enum Phase;
  // clang-format off
  static const std::vector<NamedSchedule> schedules{
      // One thing after another. Only the next batch's copy overlaps.
      {"base", {
          {copy_batch_to_device,  1, "copy"},
          {input_post_proc,       0},
          {input_splits_dist,     0},
          {input_data_dist,       0},
          {embedding_lookup,      0},
          {embedding_output_dist, 0},
          {dense_forward,         0},
          {dense_backward,        0},
          {embedding_grad_dist,   0},
          {embedding_backward,    0},
          {embedding_update,      0},
          {dense_all_reduce,      0},
          {dense_optimizer_step,  0}}},

      // The next batch's ids travel while this one trains.
      {"sparse_dist", {
          {input_post_proc,       1, "ids"},
          {input_splits_dist,     1, "ids"},
          {copy_batch_to_device,  2, "copy"},
          {embedding_lookup,      0, "tables"},
          {embedding_output_dist, 0, "embeddings"},
          {dense_forward,         0},
          {input_data_dist,       1, "ids"},
          {dense_backward,        0},
          {embedding_grad_dist,   0, "embeddings"},
          {dense_all_reduce,      0, "dense"},
          {embedding_backward,    0, "tables"},
          {embedding_update,      0, "tables"},
          {dense_optimizer_step,  0}}},

      // The next lookup follows the tables' update at once, during the dense all-reduce.
      {"fused", {
          {input_post_proc,       1, "ids"},
          {input_splits_dist,     1, "ids"},
          {copy_batch_to_device,  2, "copy"},
          {dense_forward,         0},
          {input_data_dist,       1, "ids"},
          {dense_backward,        0},
          {embedding_grad_dist,   0, "embeddings"},
          {dense_all_reduce,      0, "dense"},
          {embedding_backward,    0, "tables"},
          {embedding_update,      0, "tables"},
          {embedding_lookup,      1, "tables"},
          {embedding_output_dist, 1, "embeddings"},
          {dense_optimizer_step,  0}}},

      // The next lookup does not wait for this batch's update, so all embeddings travel during
      // the dense passes. The all-reduce goes first, since only it holds up the next batch.
      {"semi_sync", {
          {input_post_proc,       2, "ids"},
          {input_splits_dist,     2, "ids"},
          {copy_batch_to_device,  3, "copy"},
          {embedding_lookup,      1, "tables", true},
          {embedding_output_dist, 1, "embeddings"},
          {dense_forward,         0},
          {input_data_dist,       2, "ids"},
          {dense_backward,        0},
          {dense_all_reduce,      0, "dense"},
          {embedding_grad_dist,   0, "embeddings"},
          {embedding_backward,    0, "tables"},
          {embedding_update,      0, "tables"},
          {dense_optimizer_step,  0}}},
  };
  // clang-format on
  return schedules;
}

}  // namespace

std::vector<std::string_view> schedule_names() {
  std::vector<std::string_view> all;
  for (const NamedSchedule& schedule : built_in_schedules()) all.push_back(schedule.name);
  return all;
}

Schedule named_schedule(std::string_view name) {
  const auto found = std::ranges::find(built_in_schedules(), name, &NamedSchedule::name);
  if (found == built_in_schedules().end()) throw InputError("there is no schedule '{}'", name);
  return found->rows;
}

Schedule evaluation_schedule() {
  using enum Phase;
  // clang-format off
  return {
      {input_post_proc,       1, "ids"},
      {input_splits_dist,     1, "ids"},
      {copy_batch_to_device,  2, "copy"},
      {embedding_lookup,      0, "tables"},
      {embedding_output_dist, 0, "embeddings"},
      {input_data_dist,       1, "ids"},
      {dense_forward,         0}};
  // clang-format on
}

}  // namespace sparsedist
