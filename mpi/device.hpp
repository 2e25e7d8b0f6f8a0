#pragma once

// The device that this rank computes on. CMake picks device_cpu.cpp or the *_cuda.cpp files.
// On a CPU, work is done by the time its call returns, so streams and events only tell the time.

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace sparsedist {

/// "cpu" or "cuda".
std::string_view backend_name();

/// Whether the host may read and write device memory directly.
bool device_is_host();

/// False in the CUDA build on a machine without a GPU. Needs no World.
bool has_device();

/// The CUDA ordinal of the device that the World chose for this rank; 0 on a CPU.
int device_ordinal();

/// All the memory of this rank's GPU or, on a CPU, of its node.
std::size_t device_memory_bytes();

/// An ordered queue of device work. Not an owner: see OwnedStream.
struct Stream {
  void* handle = nullptr;
};

/// Only for the World's thread.
class OwnedStream {
 public:
  OwnedStream();
  ~OwnedStream();
  OwnedStream(const OwnedStream&) = delete;
  OwnedStream& operator=(const OwnedStream&) = delete;

  Stream get() const { return stream_; }

 private:
  Stream stream_;
};

/// A point in a stream's work.
class Event {
 public:
  Event();
  ~Event();
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;

  /// Throws if the device has refused a launch since the last call.
  void record(Stream stream);
  /// Holds back the stream's later work until this point is reached. Does not block the host.
  void block(Stream stream) const;
  bool reached() const;
  /// The time between two events that have been reached.
  double seconds_since(const Event& earlier) const;

 private:
  union {
    void* handle_;
    double seconds_;
  };
};

/// Whether all work issued to the stream is done.
bool is_idle(Stream stream);

enum class Memory {
  device,
  pinned  ///< host memory that the device can copy to and from while it computes
};

/// Uninitialised, and aligned to 64 bytes (a GPU's own memory to 256). Any thread may call these.
void* allocate(Memory memory, std::size_t bytes);
/// Waits for device work that may still use the memory. While an exception unwinds, an exchange may
/// never end, so the memory is kept: on a CPU if one is unfinished, and on a GPU until an
/// allocation finds every stream idle.
void release(Memory memory, void* data, std::size_t bytes) noexcept;
/// How often this thread has called allocate().
std::int64_t allocation_count();

/// Either side may be host or device memory.
void copy_bytes(Stream stream, void* to, const void* from, std::size_t bytes);
void zero_bytes(Stream stream, void* data, std::size_t bytes);

/// Labels a scope for profilers (an NVTX range on a GPU).
class ProfileRange {
 public:
  explicit ProfileRange(const char* name);
  ~ProfileRange();
  ProfileRange(const ProfileRange&) = delete;
  ProfileRange& operator=(const ProfileRange&) = delete;
};

}  // namespace sparsedist
