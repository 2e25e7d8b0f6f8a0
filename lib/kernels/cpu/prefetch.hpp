#pragma once

namespace sparsedist::cpu {

template <class T>
void prefetch_row(const T* row, int width) {
  constexpr int per_line = 64 / sizeof(T);
  for (int c = 0; c < width; c += per_line) __builtin_prefetch(row + c);
  // GCC finds that a function which only prefetches has no effect, and drops the calls to it.
  asm volatile("");
}

}  // namespace sparsedist::cpu
