#include "mpi/node_memory.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <random>

#include "mpi/collectives.hpp"

namespace sparsedist {
namespace {

/// The object's name goes with this, and its memory with the last mapping.
struct SharedObject {
  SharedObject() = default;
  SharedObject(const SharedObject&) = delete;
  SharedObject& operator=(const SharedObject&) = delete;
  ~SharedObject() {
    unlink();
    if (descriptor >= 0) close(descriptor);
  }
  void unlink() const { shm_unlink(name.c_str()); }

  const std::string name = fmt::format("/sparsedist-{}-{:08x}", getpid(), std::random_device()());
  const int descriptor = shm_open(name.c_str(), O_RDWR | O_CREAT | O_EXCL, 0600);
};

/// Empty if that fails.
std::span<std::byte> map_object(const std::string& name, std::size_t bytes) {
  const int descriptor = shm_open(name.c_str(), O_RDWR, 0);
  if (descriptor < 0) return {};
  void* data = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  close(descriptor);
  if (data == MAP_FAILED) return {};
  madvise(data, bytes, MADV_HUGEPAGE);
  return {static_cast<std::byte*>(data), bytes};
}

/// MPI's own segments lie beside ours, and take their pages only when they are first written.
constexpr std::int64_t room_for_mpi = 8 << 20;

std::int64_t free_bytes(int descriptor) {
  struct statvfs space {};
  return fstatvfs(descriptor, &space) == 0
             ? static_cast<std::int64_t>(space.f_bavail * space.f_frsize)
             : 0;
}

bool on_all_ranks(World& world, bool holds) {
  return all_reduce(world, int{holds}, [](int& all, int other) { all &= other; }) != 0;
}

}  // namespace

std::shared_ptr<NodeMemory> NodeMemory::create(World& world, std::size_t own_bytes) {
  const auto& placements = world.placements();
  if (placements.back().node == world.size() - 1) return nullptr;

  world.barrier();  // so that a rank that fails before this leaves no name behind
  const SharedObject own;
  const auto objects = all_gather(world, std::pair(own.name, own_bytes));
  auto memory = std::make_shared<NodeMemory>();
  memory->blocks_.resize(world.size());
  bool is_mapped = true;
  for (int rank = 0; rank < world.size(); ++rank) {
    const auto& [name, bytes] = objects[rank];
    if (placements[rank].node != world.placement().node || bytes == 0) continue;
    memory->blocks_[rank] = map_object(name, bytes);
    is_mapped &= !memory->blocks_[rank].empty();
  }
  if (!on_all_ranks(world, is_mapped)) return nullptr;
  own.unlink();
  const bool has_room =
      own_bytes == 0 || posix_fallocate(own.descriptor, 0, static_cast<off_t>(own_bytes)) == 0;
  if (!on_all_ranks(world, has_room)) return nullptr;
  const auto neighbours = std::ranges::count(placements, world.placement().node, &Placement::node);
  return on_all_ranks(world, free_bytes(own.descriptor) >= neighbours * room_for_mpi) ? memory
                                                                                      : nullptr;
}

NodeMemory::~NodeMemory() {
  for (const std::span<std::byte> block : blocks_) {
    if (!block.empty()) munmap(block.data(), block.size());
  }
}

}  // namespace sparsedist
