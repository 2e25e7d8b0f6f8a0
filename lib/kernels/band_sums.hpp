#pragma once

// Sums over many rows, as bands of a fixed height and then bands of their sums. So the order of the
// additions depends on the shape alone, and no two threads ever meet.

#include "lib/kernels/launch.hpp"
#include "lib/kernels/reductions.hpp"

namespace sparsedist::kernels {

inline constexpr int band_height = 32;

/// Sums term(r, c), a cell of type W, over each band of rows. A GPU's thread walks down a column,
/// beside its neighbours; a CPU's walks along the rows.
template <class W, class Term>
struct BandSums {
  Term term;
  W* sums;
  std::int64_t rows;
  int columns;

  KOKKOS_FUNCTION void operator()(std::int64_t i) const {
    const std::int64_t band = i / columns;
    const auto c = static_cast<int>(i % columns);
    W sum = 0.F;
    const std::int64_t end = lesser(rows, (band + 1) * band_height);
    for (std::int64_t r = band * band_height; r < end; ++r) sum = sum + term(r, c);
    sums[i] = sum;
  }

  void along_rows(std::int64_t band) const {
    cpu::vectorized([&](auto) {
      const BandSums local = *this;
      W* sum = local.sums + band * local.columns;
      for (int c = 0; c < local.columns; ++c) sum[c] = 0.F;
      const std::int64_t end = lesser(rows, (band + 1) * band_height);
      for (std::int64_t r = band * band_height; r < end; ++r) {
#pragma GCC ivdep
        for (int c = 0; c < local.columns; ++c) sum[c] = sum[c] + local.term(r, c);
      }
    });
  }
};

template <class W, class Term>
void sum_bands(Stream stream, const char* name, float* sums, std::int64_t rows, int columns,
               const Term& term) {
  const BandSums<W, Term> bands{term, reinterpret_cast<W*>(sums), rows, columns / numbers_in<W>};
  const std::int64_t count = divide_up(rows, band_height);
  if constexpr (space_is_host) {
    if (kernel_set() != KernelSet::portable)
      return for_each(stream, name, count, [&](std::int64_t band) { bands.along_rows(band); });
  }
  for_each(stream, name, count * bands.columns, bands);
}

/// sums[c] = the sum of term(r, c) over the rows. `sums` is aligned for cells of type E.
template <class E, class Term>
void sum_rows(Stream stream, const char* name, float* sums, std::int64_t rows, int columns,
              Scratch& scratch, const Term& term) {
  using W = Wide<E>;
  std::int64_t bands = divide_up(rows, band_height);
  scratch.reset(2 * bands * columns);
  float* level = bands == 1 ? sums : scratch.data();
  sum_bands<W>(stream, name, level, rows, columns, term);
  while (bands > 1) {
    rows = std::exchange(bands, divide_up(bands, band_height));
    float* next = bands == 1 ? sums : level + rows * columns;
    sum_bands<W>(stream, "sum_bands", next, rows, columns,
                 Cells<W>({level, rows, columns, columns}));
    level = next;
  }
}

/// Sums one of `bands` equal shares of the terms: a run on a CPU, and on a GPU every bands-th.
template <class Term>
struct ShareTotals {
  Term term;
  double* sums;
  std::int64_t count;
  std::int64_t bands;

  KOKKOS_FUNCTION void operator()(std::int64_t band) const {
    const std::int64_t length = divide_up(count, bands);
    const std::int64_t end = space_is_host ? lesser(count, (band + 1) * length) : count;
    double sum = 0;
    for (std::int64_t i = space_is_host ? band * length : band; i < end;
         i += space_is_host ? 1 : bands)
      sum += term(i);
    sums[band] = sum;
  }
};

struct EarlierTotal {
  const double* sums;
  KOKKOS_FUNCTION double operator()(std::int64_t i) const { return sums[i]; }
};

/// total = term(0) + ... + term(count - 1).
template <class Term>
void sum_into(Stream stream, const char* name, std::int64_t count, Total& total, const Term& term) {
  const std::int64_t wide = std::clamp<std::int64_t>(count, 1, Total::first_level);
  const std::int64_t narrow = divide_up(wide, Total::fan);
  double* second = total.sums.data() + 1;
  double* first = second + narrow;
  using Level = ShareTotals<EarlierTotal>;
  for_each(stream, name, wide, ShareTotals<Term>{term, first, count, wide});
  for_each(stream, "sum_totals", narrow, Level{{first}, second, wide, narrow});
  for_each(stream, "sum_totals", 1, Level{{second}, total.sums.data(), narrow, 1});
}

}  // namespace sparsedist::kernels
