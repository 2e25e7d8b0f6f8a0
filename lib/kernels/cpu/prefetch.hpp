#pragma once

#include "lib/kernels/element.hpp"

namespace sparsedist::cpu {

template <class T>
inline constexpr int per_line = 64 / sizeof(T);

template <class T>
void prefetch_row(const T* row, int width) {
  for (int c = 0; c < width; c += per_line<T>) __builtin_prefetch(row + c);
  // GCC finds that a function which only prefetches has no effect, and drops the calls to it.
  asm volatile("");
}

/// Asks for an array in equal parts, between which the caller computes. All at once, the requests
/// would fill the processor's queue and stall it.
template <class T>
class SteadyPrefetch {
 public:
  SteadyPrefetch(const T* array, int size, int parts)
      : next_(array), left_(size), part_((size / per_line<T> / parts + 1) * per_line<T>) {}

  void advance() {
    const int count = lesser(part_, left_);
    prefetch_row(next_, count);
    next_ += count;
    left_ -= count;
  }

 private:
  const T* next_;
  int left_;
  int part_;
};

}  // namespace sparsedist::cpu
