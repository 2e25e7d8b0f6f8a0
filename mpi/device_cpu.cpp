#include <sys/mman.h>

#include <chrono>
#include <cstring>
#include <exception>
#include <new>

#include "mpi/control_group.hpp"
#include "mpi/device.hpp"
#include "mpi/error.hpp"
#include "mpi/operation_pool.hpp"
#include "mpi/replay.hpp"

namespace sparsedist {
namespace {

constexpr std::size_t huge_page = std::size_t{2} << 20;
constexpr std::align_val_t cache_line{64};

thread_local std::int64_t allocations = 0;

}  // namespace

std::string_view backend_name() { return "cpu"; }
bool device_is_host() { return true; }
bool has_device() { return true; }
int device_ordinal() { return 0; }
std::size_t device_memory_bytes() { return host_memory_bytes(); }

OwnedStream::OwnedStream() = default;
OwnedStream::~OwnedStream() {}

Event::Event() : seconds_(0) {}
Event::~Event() {}

void Event::record(Stream) {
  const auto now = std::chrono::steady_clock::now().time_since_epoch();
  seconds_ = std::chrono::duration<double>(now).count();
}
void Event::block(Stream) const {}
bool Event::reached() const { return true; }
double Event::seconds_since(const Event& earlier) const { return seconds_ - earlier.seconds_; }

bool is_idle(Stream) { return true; }

void* allocate(Memory, std::size_t bytes) {
  ++allocations;
  if (bytes < huge_page) return ::operator new(bytes, cache_line);
  void* data = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (data == MAP_FAILED) throw Error("out of memory: cannot allocate {} bytes", bytes);
  // Lookups land anywhere in a table, so on small pages nearly each one would miss the TLB.
  madvise(data, bytes, MADV_HUGEPAGE);
  return data;
}

void release(Memory, void* data, std::size_t bytes) noexcept {
  if (std::uncaught_exceptions() > 0 && unfinished_operations > 0) return;
  if (bytes < huge_page) {
    ::operator delete(data, cache_line);
  } else {
    munmap(data, bytes);
  }
}

std::int64_t allocation_count() { return allocations; }

void copy_bytes(Stream, void* to, const void* from, std::size_t bytes) {
  if (bytes > 0) std::memcpy(to, from, bytes);
}

void zero_bytes(Stream, void* data, std::size_t bytes) {
  if (bytes > 0) std::memset(data, 0, bytes);
}

Replay::~Replay() {}
void Replay::run(Stream, std::int64_t, const std::function<void()>& launch) { launch(); }

ProfileRange::ProfileRange(const char*) {}
ProfileRange::~ProfileRange() {}

}  // namespace sparsedist
