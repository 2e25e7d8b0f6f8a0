#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>

namespace sparsedist {

/// A growing array of plain values. Unlike a vector it leaves new elements uninitialised, and it
/// always grows by a margin, so that one reused for similar sizes stops allocating.
template <class T>
class Array {
 public:
  std::int64_t size() const { return size_; }
  T* data() { return data_.get(); }
  const T* data() const { return data_.get(); }
  T* begin() { return data(); }
  T* end() { return data() + size_; }
  const T* begin() const { return data(); }
  const T* end() const { return data() + size_; }
  T& operator[](std::int64_t i) { return data()[i]; }
  const T& operator[](std::int64_t i) const { return data()[i]; }

  void reserve(std::int64_t size) {
    if (size > capacity_) [[unlikely]]
      grow(size);
  }
  void resize(std::int64_t size) {
    reserve(size);
    size_ = size;
  }
  /// Adds `count` elements and returns the first.
  T* extend(std::int64_t count) {
    resize(size_ + count);
    return end() - count;
  }
  void push_back(T value) { *extend(1) = value; }
  void append(const T* values, std::int64_t count) { std::copy_n(values, count, extend(count)); }

 private:
  [[gnu::noinline]] void grow(std::int64_t size) {
    capacity_ = size + size / 4 + 16;
    auto larger = std::make_unique_for_overwrite<T[]>(capacity_);
    std::copy_n(data(), size_, larger.get());
    data_ = std::move(larger);
  }

  std::unique_ptr<T[]> data_;
  std::int64_t size_ = 0;
  std::int64_t capacity_ = 0;
};

}  // namespace sparsedist
