#pragma once

#include <cstdint>

#include "mpi/buffer.hpp"

namespace sparsedist {

/// Pairs of 32-bit keys and values, and the room to sort them. Fewer than 2^32 of them.
struct SortablePairs {
  DeviceBuffer<std::uint32_t> keys, values;
  DeviceBuffer<std::uint32_t> spare_keys, spare_values;
  DeviceBuffer<std::byte> workspace;
};

/// A stable radix sort by key; every key is below 2^key_bits. The result is in `keys` and
/// `values`, which may have swapped their memory with the spares.
void sort_pairs(Stream stream, SortablePairs& pairs, int key_bits);

}  // namespace sparsedist
