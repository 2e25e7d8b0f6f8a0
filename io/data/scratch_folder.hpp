#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "io/files/whole_file.hpp"
#include "mpi/world.hpp"

namespace sparsedist {

/// A cache that lasts as long as a command. It lies beside an output, where all ranks can see it.
/// If the command is killed, the next one that writes there removes it.
class ScratchFolder {
 public:
  /// Collective.
  ScratchFolder(World& world, const std::filesystem::path& beside);
  /// Collective, unless an exception is on its way.
  ~ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  std::filesystem::path path() const { return path_; }

 private:
  World& world_;
  std::optional<WholeFile> claim_;  ///< on rank 0
  std::string path_;
};

}  // namespace sparsedist
