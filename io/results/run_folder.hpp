#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "mpi/world.hpp"

namespace sparsedist {

/// A command's output folder, which no other job can take while this one lives.
class RunFolder {
 public:
  /// Collective. Creates the folder, and removes the drafts that a killed job left in it.
  /// Throws InputError if another job has it.
  RunFolder(World& world, std::filesystem::path path);
  ~RunFolder();
  RunFolder(const RunFolder&) = delete;
  RunFolder& operator=(const RunFolder&) = delete;

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path model() const { return path_ / "model.h5"; }
  /// The latest checkpoint, where that is not the best model.
  std::filesystem::path last() const { return path_ / "last.h5"; }
  std::filesystem::path best() const { return path_ / "best.h5"; }
  /// Once a refit is the model, the best of the run that had a holdout.
  std::filesystem::path trial() const { return path_ / "trial.h5"; }
  /// The refit's own run folder, until it is finished.
  std::filesystem::path refit() const { return path_ / "refit"; }
  std::filesystem::path results() const { return path_ / "results.h5"; }
  std::filesystem::path trace() const { return path_ / "trace.json"; }
  std::filesystem::path cache() const { return path_ / "cache"; }
  std::filesystem::path events(int rank) const;

  // As rank 0 found the folder, so that all ranks agree. A false start counts as no run.
  const std::vector<std::string>& checkpoints() const { return checkpoints_; }
  bool had_run() const { return had_run_; }

  /// Leaves the cache. One rank calls it.
  void remove_run() const;

 private:
  void take(World& world);

  std::filesystem::path path_;
  int lock_ = -1;
  std::vector<std::string> checkpoints_;
  bool had_run_ = false;
};

/// Whether a job has this folder now.
bool is_in_use(const std::filesystem::path& folder);

/// Renames results.h5, if there is one, to the first free name of results.1.h5, results.2.h5, ...
std::optional<std::filesystem::path> set_aside(const std::filesystem::path& file);

}  // namespace sparsedist
