#include "lib/kernels/sort.hpp"

#include <algorithm>

#include "lib/kernels/cpu/prefetch.hpp"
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

/// Calls f(pairs) for the range's pairs in order, four at a time and then singly. A store whose
/// address comes from a load holds up later loads, so each kind of access goes in a group.
template <class F>
void in_groups(const Pair* pairs, cpu::Range range, const F& f) {
  std::int64_t i = range.begin;
  for (; i + 4 <= range.end; i += 4) f(pairs[i], pairs[i + 1], pairs[i + 2], pairs[i + 3]);
  for (; i < range.end; ++i) f(pairs[i]);
}

void sort_by_digit(SortablePairs& pairs, int shift, int digits) {
  auto* counts = reinterpret_cast<std::uint32_t*>(pairs.workspace.data());
#pragma omp parallel
  {
    const cpu::Range share = cpu::thread_share(pairs.items.size());
    Pair* sorted = pairs.spare.data();
    std::uint32_t* next = counts + omp_get_thread_num() * digits;
    const auto take = [=, mask = digits - 1U](Pair pair) {
      return next[pair.word >> (Pair::key_shift + shift) & mask]++;
    };
    std::fill_n(next, digits, 0);
    in_groups(pairs.items.data(), share, [=](auto... group) { (take(group), ...); });
#pragma omp barrier
#pragma omp single
    counts_to_positions(counts, digits, omp_get_num_threads());
    in_groups(pairs.items.data(), share, [=](auto... group) {
      const std::uint32_t places[] = {take(group)...};
      const std::uint32_t* place = places;
      ((sorted[*place++] = group), ...);
      // The processor cannot follow so many streams, so each asks for a later cache line.
      for (const std::uint32_t at : places)
        __builtin_prefetch(sorted + at + 2 * cpu::per_line<Pair>, 1);
    });
  }
  std::swap(pairs.items, pairs.spare);
}

}  // namespace

void sort_pairs(Stream, SortablePairs& pairs, int key_bits) {
  if (key_bits == 0 || pairs.items.size() == 0) return;
  const int passes = (key_bits + most_digit_bits - 1) / most_digit_bits;
  const int digit_bits = (key_bits + passes - 1) / passes;
  pairs.spare.reset(pairs.items.size());
  pairs.workspace.reset(omp_get_max_threads() * sizeof(std::uint32_t) << digit_bits);
  for (int pass = 0; pass < passes; ++pass)
    sort_by_digit(pairs, pass * digit_bits, 1 << digit_bits);
}

// On one thread, since on a CPU only the tests of the portable kernels come here.
void find_runs(Stream, const Pair* sorted, std::int64_t count, KeyRuns& runs) {
  runs.starts.reset(count);
  std::uint32_t found = 0;
  for (std::int64_t i = 0; i < count; ++i) {
    if (starts_run(sorted, i)) runs.starts.data()[found++] = i;
  }
  *runs.count.data() = found;
}

}  // namespace sparsedist
