#include "tests/doubles/device_memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <utility>

#include "tests/doubles/cuda_double.hpp"

namespace sparsedist::doubles {
namespace {

constexpr std::size_t capacity = std::size_t{80} << 30;
constexpr std::size_t page = 4096;

/// One sparse file at two addresses, so that one call opens or closes all of it.
struct Arena {
  std::byte* map(int access) const {
    void* address = mmap(nullptr, capacity, access, MAP_SHARED | MAP_NORESERVE, file, 0);
    if (address == MAP_FAILED || ftruncate(file, capacity) != 0) violate("cannot map its memory");
    return static_cast<std::byte*>(address);
  }

  int file = memfd_create("device", MFD_CLOEXEC);
  std::byte* addresses = map(PROT_NONE);
  std::byte* contents = map(PROT_READ | PROT_WRITE);
  std::map<std::size_t, std::size_t> blocks;  ///< from offset to size
  std::size_t in_use = 0;
  bool is_open = false;
};

Arena& arena() {
  static Arena& only = *new Arena;  // static buffers are released after static objects end
  return only;
}

std::size_t whole_pages(std::size_t bytes) { return (bytes + page - 1) / page * page; }

}  // namespace

void* allocate_device_memory(std::size_t bytes) {
  Arena& all = arena();
  if (all.in_use + bytes > device_memory_limit()) return nullptr;
  std::size_t offset = 0;
  for (const auto& [start, size] : all.blocks) {
    if (offset + bytes <= start) break;
    offset = start + whole_pages(size);
  }
  if (offset + bytes > capacity) return nullptr;
  all.blocks[offset] = bytes;
  all.in_use += bytes;
  std::memset(all.contents + offset, 0xff, std::min<std::size_t>(bytes, 256 << 10));
  return all.addresses + offset;
}

bool free_device_memory(void* address) {
  Arena& all = arena();
  const auto block = all.blocks.extract(static_cast<std::byte*>(address) - all.addresses);
  if (!block) return false;
  all.in_use -= block.mapped();
  madvise(all.contents + block.key(), whole_pages(block.mapped()), MADV_REMOVE);
  return true;
}

std::size_t& device_memory_limit() {
  static std::size_t limit =
      std::stoull(environment("DOUBLE_FREE_BYTES", std::to_string(capacity).c_str()));
  return limit;
}

std::size_t device_memory_in_use() { return arena().in_use; }

std::byte* device_contents(const void* address, std::size_t bytes) {
  Arena& all = arena();
  const std::size_t offset = static_cast<const std::byte*>(address) - all.addresses;
  auto block = all.blocks.upper_bound(offset);
  if (offset >= capacity || block == all.blocks.begin()) return nullptr;
  --block;
  return offset + bytes <= block->first + block->second ? all.contents + offset : nullptr;
}

void set_device_memory_open(bool is_open) {
  Arena& all = arena();
  if (std::exchange(all.is_open, is_open) != is_open)
    mprotect(all.addresses, capacity, is_open ? PROT_READ | PROT_WRITE : PROT_NONE);
}

}  // namespace sparsedist::doubles
