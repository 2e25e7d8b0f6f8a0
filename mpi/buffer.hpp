#pragma once

#include <cstdint>
#include <span>
#include <type_traits>
#include <utility>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

#include "mpi/device.hpp"

namespace sparsedist {

/// An uninitialised array that keeps its memory, so that a steady step allocates nothing.
template <class T, Memory Where>
class Buffer {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  Buffer() = default;
  explicit Buffer(std::int64_t size) { reallocate(size_ = size); }
  ~Buffer() { reallocate(0); }
  Buffer(Buffer&& other) noexcept { swap(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    swap(other);
    return *this;
  }

  /// Loses the contents if it must grow. Grows by a margin, since sizes vary between batches.
  void reset(std::int64_t size) {
    if (size > capacity_) reallocate(size + size / 4 + 64);
    size_ = size;
    allow_access(size);
  }

  T* data() { return data_; }
  const T* data() const { return data_; }
  std::int64_t size() const { return size_; }
  std::size_t bytes() const { return size_ * sizeof(T); }
  std::span<T> span() { return {data_, static_cast<std::size_t>(size_)}; }
  std::span<const T> span() const { return {data_, static_cast<std::size_t>(size_)}; }

  T& operator[](std::int64_t i)
    requires(Where == Memory::pinned)
  {
    return data_[i];
  }
  const T& operator[](std::int64_t i) const
    requires(Where == Memory::pinned)
  {
    return data_[i];
  }

  /// Takes the other buffer's size now, and its contents in the stream's order.
  template <Memory From>
  void assign(Stream stream, const Buffer<T, From>& other) {
    reset(other.size());
    copy_bytes(stream, data_, other.data(), bytes());
  }

 private:
  /// Otherwise the margin would hide an overrun from the address sanitizer.
  void allow_access([[maybe_unused]] std::int64_t size) {
#ifdef __SANITIZE_ADDRESS__
    __asan_unpoison_memory_region(data_, size * sizeof(T));
    __asan_poison_memory_region(data_ + size, (capacity_ - size) * sizeof(T));
#endif
  }

  void reallocate(std::int64_t capacity) {
    allow_access(capacity_);
    if (data_) release(Where, std::exchange(data_, nullptr), capacity_ * sizeof(T));
    capacity_ = 0;
    if (capacity > 0) data_ = static_cast<T*>(allocate(Where, capacity * sizeof(T)));
    capacity_ = capacity;
  }

  void swap(Buffer& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
  }

  T* data_ = nullptr;
  std::int64_t size_ = 0;
  std::int64_t capacity_ = 0;
};

template <class T>
using DeviceBuffer = Buffer<T, Memory::device>;
template <class T>
using PinnedBuffer = Buffer<T, Memory::pinned>;

}  // namespace sparsedist
