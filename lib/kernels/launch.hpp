#pragma once

// The ways to launch a portable kernel. Only kernels' sources include this, and with it Kokkos.

#include <bit>
#include <cmath>
#include <cstdint>

#include "lib/kernels/cpu/vectorized.hpp"
#include "lib/kernels/limits.hpp"
#include "lib/kernels/matrix.hpp"
#include "lib/kernels/scan.hpp"

#ifdef SPARSEDIST_LAUNCHER
#include SPARSEDIST_LAUNCHER
#else
#include "lib/kernels/launcher_kokkos.hpp"
#endif

namespace sparsedist {

/// How many numbers of type T make a cell where rows allow. A CPU's compiler packs for itself.
template <class T>
inline constexpr int pack_size = space_is_host ? 1 : pack_bytes / sizeof(T);

template <int N>
using PackSize = std::integral_constant<int, N>;

/// Calls f(PackSize<N>) if the rows divide into packs of N, and otherwise f(PackSize<1>).
template <int N, class F>
void with_packs_of(const RowShapes& shapes, const F& f) {
  shapes.fit_packs_of(N) ? f(PackSize<N>{}) : f(PackSize<1>{});
}

/// Calls f(cell), with the widest type of cell that suits the rows.
template <class F>
void with_cell(Precision precision, const RowShapes& shapes, const F& f) {
  with_element(precision, [&]<class T>(T) {
    with_packs_of<pack_size<T>>(shapes, [&]<int N>(PackSize<N>) { f(Packed<T, N>{}); });
  });
}

/// body(i) for i in [0, count).
template <class Body>
void for_each(Stream stream, const char* name, std::int64_t count, const Body& body) {
  const std::int64_t piece = kernel_limits.longest_range;
  for (std::int64_t first = 0; first < count; first += piece)
    launch_range(stream, name, first, lesser(count, first + piece), body);
}

/// body(r, c) for every cell; cells must be independent. Neighbouring columns go to neighbouring
/// threads on a GPU, and to one vector on a CPU.
template <class Body>
struct EachCell {
  Body body;
  std::int64_t rows;
  int columns;
  /// A GPU's thread takes a few rows this far apart, so that a block is worth its start.
  std::int64_t row_stride = divide_up(rows, 4);

  static constexpr std::int64_t host_rows = 16;

  KOKKOS_FUNCTION void operator()(std::int64_t i) const {
    const auto c = static_cast<int>(i % columns);
    for (std::int64_t r = i / columns; r < rows; r += row_stride) body(r, c);
  }

  void host_block(std::int64_t block) const {
    cpu::vectorized([&](auto) {
      const EachCell local = *this;  // so that no store can alias the captures
      const std::int64_t end = lesser(local.rows, (block + 1) * host_rows);
      for (std::int64_t r = block * host_rows; r < end; ++r) {
#pragma GCC ivdep
        for (int c = 0; c < local.columns; ++c) local.body(r, c);
      }
    });
  }
};

template <class Body>
void for_each_cell(Stream stream, const char* name, std::int64_t rows, int columns,
                   const Body& body) {
  const EachCell<Body> cells{body, rows, columns};
  if constexpr (space_is_host) {
    for_each(stream, name, divide_up(rows, cells.host_rows),
             [&](std::int64_t block) { cells.host_block(block); });
  } else {
    for_each(stream, name, cells.row_stride * columns, cells);
  }
}

inline constexpr int warp_lanes = 32;

/// body(lanes, r) for every row, as a team kernel with lanes enough for rows of `width` cells.
template <class Body>
void for_each_row(Stream stream, const char* name, std::int64_t rows, int width, const Body& body) {
  const int lanes = std::bit_ceil<unsigned>(lesser(width, warp_lanes));
  if (rows > 0) launch_rows(stream, name, rows, lanes, 0, body);
}

inline constexpr int most_shared_bytes = 31 << 10;  // a CPU's Kokkos promises 32 kB

/// Likewise, but each row has a whole warp and this many bytes of Lanes::shared().
template <class Body>
void for_each_staged_row(Stream stream, const char* name, std::int64_t rows, int shared_bytes,
                         const Body& body) {
  if (rows > 0) launch_rows(stream, name, rows, warp_lanes, shared_bytes, body);
}

template <class Term>
struct ScanTerms {
  Term term;
  std::uint64_t* sums;
  std::int64_t count;

  KOKKOS_FUNCTION void operator()(std::int64_t i) const { sums[i] = i < count ? term(i) : 0; }
};

/// sums[i] = term(0) + ... + term(i - 1), for i in [0, count].
template <class Term>
void prefix_sum(Stream stream, const char* name, std::int64_t count, std::uint64_t* sums,
                ScanWorkspace& workspace, const Term& term) {
  if constexpr (space_is_host) {
    scan_on_host(name, count, sums, term);
  } else {
    // Before version 4.2.1, Kokkos's scans and reductions race within a warp.
    for_each(stream, name, count + 1, ScanTerms<Term>{term, sums, count});
    scan_in_place(stream, sums, count + 1, workspace);
  }
}

template <class E, class Value, bool Accumulate>
struct StoreCell {
  Cells<E> out;
  Value value;

  KOKKOS_FUNCTION void operator()(std::int64_t r, int c) const {
    if constexpr (Accumulate) {
      out(r, c) = out(r, c) + value(r, c);
    } else {
      out(r, c) = value(r, c);
    }
  }
};

/// Stores or adds value(r, c) in every cell of the target.
template <class E, class Value>
void store(Stream stream, const char* name, const Target& to, const Value& value) {
  const Cells<E> out(to);
  const int columns = to.columns / numbers_in<E>;
  if (to.accumulate) {
    for_each_cell(stream, name, to.rows, columns, StoreCell<E, Value, true>{out, value});
  } else {
    for_each_cell(stream, name, to.rows, columns, StoreCell<E, Value, false>{out, value});
  }
}

}  // namespace sparsedist
