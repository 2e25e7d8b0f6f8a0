#pragma once

#include <filesystem>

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
  std::filesystem::path best() const { return path_ / "best.h5"; }
  std::filesystem::path results() const { return path_ / "results.h5"; }
  std::filesystem::path trace() const { return path_ / "trace.json"; }
  std::filesystem::path cache() const { return path_ / "cache"; }
  std::filesystem::path events(int rank) const;

  // As rank 0 found the folder, so that all ranks agree. A false start counts as no run.
  bool had_model() const { return had_model_; }
  bool had_run() const { return had_run_; }

  void remove_drafts() const;

 private:
  void take(World& world);

  std::filesystem::path path_;
  int lock_ = -1;
  bool had_model_ = false;
  bool had_run_ = false;
};

}  // namespace sparsedist
