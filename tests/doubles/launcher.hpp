#pragma once

// A double of lib/kernels/launcher_kokkos.hpp. With it the kernels compile for the host as they do
// for a GPU, wait in the streams of the CUDA double, and run with several lanes.

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdint>
#include <numeric>

#include "mpi/cuda_check.hpp"
#include "tests/doubles/cuda_double.hpp"
#include "tests/doubles/lane_threads.hpp"
#include "tests/doubles/wmma.hpp"

#define KOKKOS_FUNCTION
#define KOKKOS_INLINE_FUNCTION inline
#define KOKKOS_LAMBDA [=]
#define SPARSEDIST_TENSOR_CORES

namespace sparsedist {

inline constexpr bool space_is_host = false;

namespace doubles {
void launch_range(Stream stream, std::int64_t begin, std::int64_t end,
                  std::function<void(std::int64_t)> body);
}

template <class Body>
void launch_range(Stream stream, const char*, std::int64_t begin, std::int64_t end,
                  const Body& body) {
  doubles::launch_range(stream, begin, end, body);
}

class Lanes {
 public:
  Lanes(int lane, int count, std::byte* shared) : lane_(lane), count_(count), shared_(shared) {}

  int count() const { return count_; }

  /// With no barrier, which Kokkos does not promise.
  template <class F>
  void each(int count, const F& f) const {
    for (int i = lane_; i < count; i += count_) f(i);
  }

  template <class F>
  float sum(int count, const F& f) const {
    float part = 0;
    each(count, [&](int i) { part += f(i); });
    const auto parts = doubles::meet(doubles::Meeting::sum, lane_, part);
    return std::accumulate(parts.begin(), parts.end(), 0.F);
  }

  template <class F>
  float largest(int count, const F& f) const {
    float part = -INFINITY;
    each(count, [&](int i) { part = std::max(part, f(i)); });
    return std::ranges::max(doubles::meet(doubles::Meeting::sum, lane_, part));
  }

  template <class F>
  float once(const F& f) const {
    return doubles::meet(doubles::Meeting::once, lane_, lane_ == 0 ? f() : 0)[0];
  }

  std::byte* shared() const { return shared_; }
  void sync() const { doubles::meet(doubles::Meeting::sync, lane_); }

 private:
  int lane_;
  int count_;
  std::byte* shared_;
};

namespace doubles {
void launch_rows(Stream stream, const char* name, std::int64_t rows, int shared_bytes,
                 std::function<void(const Lanes&, std::int64_t)> body);
}

/// Whatever the lanes that a row asks for, it gets doubles::lane_count().
template <class Body>
void launch_rows(Stream stream, const char* name, std::int64_t rows, int, int shared_bytes,
                 const Body& body) {
  doubles::launch_rows(stream, name, rows, shared_bytes, body);
}

template <class T>
void add_atomically(T& to, T amount) {
  std::atomic_ref(to).fetch_add(amount, std::memory_order_relaxed);
}

template <class T>
T take_turn(T& counter) {
  return std::atomic_ref(counter).fetch_add(1, std::memory_order_relaxed);
}

inline bool replace_if(std::uint32_t& word, std::uint32_t expected, std::uint32_t next) {
  return std::atomic_ref(word).compare_exchange_strong(expected, next, std::memory_order_relaxed);
}

}  // namespace sparsedist
