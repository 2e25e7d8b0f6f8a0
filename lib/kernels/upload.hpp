#pragma once

// Small tables of numbers that the host writes and kernels read.

#include <vector>

#include "mpi/buffer.hpp"

namespace sparsedist {

/// For set-up, since it waits for the default stream.
template <class T>
DeviceBuffer<T> uploaded(const std::vector<T>& values) {
  DeviceBuffer<T> buffer(std::ssize(values));
  copy_bytes({}, buffer.data(), values.data(), buffer.bytes());
  while (!is_idle({})) continue;  // CUDA may read even pageable memory after the call returns
  return buffer;
}

/// Likewise.
template <class T>
std::vector<T> downloaded(const DeviceBuffer<T>& buffer) {
  std::vector<T> values(buffer.size());
  copy_bytes({}, values.data(), buffer.data(), buffer.bytes());
  while (!is_idle({})) continue;
  return values;
}

/// For a step: the host must not write it again before the stream has read it.
template <class T>
class Upload {
 public:
  explicit Upload(std::size_t size) : host_(size), device_(size) {}

  T& operator[](std::int64_t i) { return host_[i]; }
  const T& operator[](std::int64_t i) const { return host_[i]; }
  int size() const { return static_cast<int>(host_.size()); }

  const T* send(Stream stream) {
    device_.assign(stream, host_);
    return device_.data();
  }

 private:
  PinnedBuffer<T> host_;
  DeviceBuffer<T> device_;
};

}  // namespace sparsedist
