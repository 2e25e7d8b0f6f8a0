#include "lib/kernels/sort.hpp"

#include <algorithm>

#include "lib/kernels/cpu/threads.hpp"

namespace sparsedist {
namespace {

// A histogram of 2^12 counters fits in the first-level cache.
constexpr int most_digit_bits = 12;

/// Turns each thread's counts into the position of its first key with each digit.
void counts_to_positions(std::uint32_t* counts, int digits, int threads) {
  std::uint32_t position = 0;
  for (int digit = 0; digit < digits; ++digit) {
    for (int thread = 0; thread < threads; ++thread) {
      position += std::exchange(counts[thread * digits + digit], position);
    }
  }
}

void sort_by_digit(SortablePairs& pairs, int shift, int digits) {
  const std::uint32_t* keys = pairs.keys.data();
  const std::uint32_t* values = pairs.values.data();
  std::uint32_t* sorted_keys = pairs.spare_keys.data();
  std::uint32_t* sorted_values = pairs.spare_values.data();
  auto* counts = reinterpret_cast<std::uint32_t*>(pairs.workspace.data());
  const std::uint32_t mask = digits - 1;

#pragma omp parallel firstprivate(keys, values, sorted_keys, sorted_values, shift, mask)
  {
    const auto [begin, end] = cpu::thread_share(pairs.keys.size());
    std::uint32_t* next = counts + omp_get_thread_num() * digits;
    std::fill_n(next, digits, 0);
    for (std::int64_t i = begin; i < end; ++i) ++next[keys[i] >> shift & mask];
#pragma omp barrier
#pragma omp single
    counts_to_positions(counts, digits, omp_get_num_threads());
    for (std::int64_t i = begin; i < end; ++i) {
      const std::uint32_t key = keys[i];
      const std::uint32_t to = next[key >> shift & mask]++;
      sorted_keys[to] = key;
      sorted_values[to] = values[i];
    }
  }
  std::swap(pairs.keys, pairs.spare_keys);
  std::swap(pairs.values, pairs.spare_values);
}

}  // namespace

void sort_pairs(Stream, SortablePairs& pairs, int key_bits) {
  if (key_bits == 0 || pairs.keys.size() == 0) return;
  const int passes = (key_bits + most_digit_bits - 1) / most_digit_bits;
  const int digit_bits = (key_bits + passes - 1) / passes;
  pairs.spare_keys.reset(pairs.keys.size());
  pairs.spare_values.reset(pairs.keys.size());
  pairs.workspace.reset(omp_get_max_threads() * sizeof(std::uint32_t) << digit_bits);
  for (int pass = 0; pass < passes; ++pass)
    sort_by_digit(pairs, pass * digit_bits, 1 << digit_bits);
}

}  // namespace sparsedist
