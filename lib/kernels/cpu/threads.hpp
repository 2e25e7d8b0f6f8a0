#pragma once

#include <omp.h>

#include <cstdint>

namespace sparsedist::cpu {

struct Range {
  std::int64_t begin;
  std::int64_t end;
};

/// The calling thread's part of [0, count), inside a parallel region.
inline Range thread_share(std::int64_t count) {
  const int thread = omp_get_thread_num();
  const int threads = omp_get_num_threads();
  return {count * thread / threads, count * (thread + 1) / threads};
}

}  // namespace sparsedist::cpu
