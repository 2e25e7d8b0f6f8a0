#pragma once

#include <cstdint>

#include "lib/kernels/element.hpp"
#include "mpi/buffer.hpp"

namespace sparsedist {

/// A key and its value in one word, so that a sort moves one array and not two.
struct Pair {
  static constexpr int key_shift = 32;

  std::uint64_t word;

  SPARSEDIST_INLINE static Pair of(std::uint32_t key, std::uint32_t value) {
    return {std::uint64_t{key} << key_shift | value};
  }
  SPARSEDIST_INLINE std::uint32_t key() const { return word >> key_shift; }
  SPARSEDIST_INLINE std::uint32_t value() const { return static_cast<std::uint32_t>(word); }
};

/// Fewer than 2^32 pairs, and the room to sort them.
struct SortablePairs {
  DeviceBuffer<Pair> items, spare;
  DeviceBuffer<std::byte> workspace;
};

/// A stable radix sort by key; every key is below 2^key_bits. The result is in `items`, which may
/// have swapped its memory with the spare.
void sort_pairs(Stream stream, SortablePairs& pairs, int key_bits);

SPARSEDIST_INLINE bool starts_run(const Pair* sorted, std::int64_t i) {
  return i == 0 || sorted[i].key() != sorted[i - 1].key();
}

/// The runs of equal keys among sorted pairs. Only the device learns how many there are.
struct KeyRuns {
  DeviceBuffer<std::uint32_t> starts;
  DeviceBuffer<std::uint32_t> count{1};
  DeviceBuffer<std::byte> workspace;
};

void find_runs(Stream stream, const Pair* sorted, std::int64_t count, KeyRuns& runs);

}  // namespace sparsedist
