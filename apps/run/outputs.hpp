#pragma once

// Where the commands write.

#include <filesystem>
#include <span>
#include <string>

#include "io/results/predictions.hpp"
#include "mpi/world.hpp"

namespace sparsedist {

/// runs/JOB, where `train` writes unless it is told otherwise.
std::filesystem::path default_run_folder(const std::filesystem::path& job);

/// The cache that a run has left in its folder, if it can be written, or else `otherwise`.
std::filesystem::path cache_of_run(const std::filesystem::path& folder,
                                   const std::filesystem::path& otherwise);

enum class OutputKind {
  predictions,
  vectors,
  compact_model,
  data_set,
  plan,
  recommendations,
  onnx,
  items
};

/// The header of earlier predictions in CSV: any of the `copyable` columns, and then the others.
struct PredictionHeader {
  std::span<const std::string> copyable;
  std::span<const PredictedColumn> predicted;
};

/// Refuses an output that is one of the inputs or, unless told to `overwrite`, any other file but
/// an earlier output of this kind. Makes its folder, and removes dead drafts there. One rank calls
/// it.
void prepare_output(const std::filesystem::path& out, OutputKind kind, bool overwrite,
                    std::span<const std::string> inputs, const PredictionHeader& header = {});

/// Says how many cells of a CSV file gained a `'`.
void report_guarded_cells(const World& world, std::int64_t cells);

/// Renames an earlier command's results out of the way, and says so. One rank calls it.
void keep_earlier_results(const World& world, const std::filesystem::path& file);

}  // namespace sparsedist
