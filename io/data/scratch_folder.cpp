#include "io/data/scratch_folder.hpp"

#include "mpi/collectives.hpp"

namespace sparsedist {

ScratchFolder::ScratchFolder(World& world, const std::filesystem::path& beside) : world_(world) {
  if (world.is_root()) {
    create_folder(beside.parent_path());
    remove_dead_drafts(beside.parent_path());
    path_ = claim_.emplace(beside).scratch_folder();
  }
  broadcast(world, path_);
}

ScratchFolder::~ScratchFolder() {
  if (std::uncaught_exceptions() == 0) world_.barrier();
}

}  // namespace sparsedist
