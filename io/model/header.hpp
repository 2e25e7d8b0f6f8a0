#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "io/hdf5/file.hpp"
#include "io/model/start_rows.hpp"
#include "io/results/history.hpp"
#include "lib/spec/schema.hpp"

namespace sparsedist {

/// All of a model file but its weights and their state.
struct ModelHeader {
  std::string job;
  std::int64_t steps = 0;    ///< with the job's batch and seed, also the position in the data
  std::int64_t updates = 0;  ///< the age of the optimisers' state
  std::int64_t world_size = 0;
  std::int64_t train_samples = 0;
  std::string fingerprint;     ///< of the training data
  Schema fitted{.tasks = {}};  ///< the statistics of its dense columns and tasks; its catalogue
  History history;
  /// With it, a row that still has its initial weights counts as missing.
  std::optional<std::uint64_t> initial_seed;
  StartRows starts;
  // The run's best evaluation so far, whose weights are its model.h5:
  std::optional<std::int64_t> best_step;
  std::optional<double> best_logloss;     ///< its loss
  std::optional<std::string> best_basis;  ///< only values over the same samples compare
  // What makes it the best, if that is not the loss:
  std::optional<std::string> best_by;
  std::optional<double> best_value;
  std::optional<std::int64_t>
      best_since;        ///< the first step judged so, if a resumed run changed it
  int compact_bits = 0;  ///< of each table weight, if `sparsedist prune` wrote it
};

void write_header(const h5::File& file, const ModelHeader& header);

/// Refuses a file that is no model, is of a newer version, or fails a checksum.
ModelHeader read_header(const h5::File& file);

}  // namespace sparsedist
