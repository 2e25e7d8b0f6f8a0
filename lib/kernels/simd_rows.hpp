#pragma once

// A team kernel that a CPU vectorises too. Its body takes any kind of lanes, so it must be a
// struct: nvcc allows no generic lambda here.

#include "lib/kernels/launch.hpp"

namespace sparsedist {

/// body(lanes, r) for every row.
template <class Body>
void for_each_simd_row(Stream stream, const char* name, std::int64_t rows, int width,
                       const Body& body) {
  if constexpr (space_is_host) {
    constexpr std::int64_t block_rows = 8;
    for_each(stream, name, divide_up(rows, block_rows), [&](std::int64_t block) {
      cpu::vectorized([&](auto) {
        const Body local = body;  // so that no store can alias its members
        const std::int64_t end = lesser(rows, (block + 1) * block_rows);
        for (std::int64_t r = block * block_rows; r < end; ++r) local(cpu::SimdLanes{}, r);
      });
    });
  } else {
    for_each_row(stream, name, rows, width, body);
  }
}

/// Stores or adds value(c) in each cell of a row.
template <class T, class AnyLanes, class Value>
KOKKOS_INLINE_FUNCTION void put_row(const AnyLanes& lanes, const Target& to, std::int64_t r,
                                    const Value& value) {
  T* row = Cells<T>(to).row(r);
  if (to.accumulate) {
    lanes.each(to.columns, [&](int c) { row[c] = row[c] + value(c); });
  } else {
    lanes.each(to.columns, [&](int c) { row[c] = value(c); });
  }
}

}  // namespace sparsedist
