#pragma once

// Where the commands write.

#include <filesystem>
#include <span>
#include <string>

#include "mpi/world.hpp"

namespace sparsedist {

/// runs/JOB, where `train` writes unless it is told otherwise.
std::filesystem::path default_run_folder(const std::filesystem::path& job);

/// The cache that a run has left in its folder, if it can be written, or else `otherwise`.
std::filesystem::path cache_of_run(const std::filesystem::path& folder,
                                   const std::filesystem::path& otherwise);

/// Refuses an output that is one of the inputs, or whose folder cannot be made.
void prepare_output(const std::filesystem::path& out, std::span<const std::string> inputs);

/// A cache that lasts as long as a command. It lies beside an output, where all ranks can see it.
class ScratchFolder {
 public:
  /// Collective. Creates nothing.
  ScratchFolder(World& world, const std::filesystem::path& beside);
  ~ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  std::filesystem::path path() const { return path_; }

 private:
  void remove() const;

  World& world_;
  std::string path_;
};

}  // namespace sparsedist
