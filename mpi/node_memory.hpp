#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

namespace sparsedist {

class World;

/// A block of host memory from each rank, which the other ranks of its node read and write in
/// place. A message between two ranks orders their accesses.
///
/// These are POSIX objects and not an MPI window, whose making and freeing block without polling,
/// and whose pages fail only when touched. They have names only until all ranks have mapped them.
class NodeMemory {
 public:
  /// Collective. The blocks start as zeros. Null on every rank if no node has two ranks, or if one
  /// lacks the room, as a container's /dev/shm may.
  static std::shared_ptr<NodeMemory> create(World& world, std::size_t own_bytes);
  ~NodeMemory();

  /// Empty for a rank of another node.
  std::span<std::byte> of(int rank) const { return blocks_[rank]; }

 private:
  std::vector<std::span<std::byte>> blocks_;
};

}  // namespace sparsedist
