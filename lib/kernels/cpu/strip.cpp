#include "lib/kernels/cpu/strip.hpp"

#include <algorithm>

#include "lib/kernels/cpu/prefetch.hpp"
#include "lib/kernels/cpu/registers.hpp"

namespace sparsedist::cpu {
namespace {

constexpr int tile_rows = 4;
/// As many sums as leave registers for the operands.
template <int Lanes>
constexpr int widest_tile = Lanes == 16 ? 4 : 3;

/// A few rows of a product, which stay in registers.
template <int Lanes, int Vectors>
struct Tile {
  Floats<Lanes> sums[tile_rows][Vectors];

  Tile(FloatRows out, bool accumulate) {
    each([&](int i, int v) {
      sums[i][v] = accumulate ? registers_at<Lanes>(out[i])[v] : Floats<Lanes>{};
    });
  }

  /// Row i gains left[i * step] * right, from `first_row` on.
  void add(const float* left, std::int64_t step, float* right, int first_row = 0) {
    each([&](int i, int v) {
      if (i >= first_row) sums[i][v] += left[i * step] * registers_at<Lanes>(right)[v];
    });
  }

  void store(FloatRows out) const {
    each([&](int i, int v) { registers_at<Lanes>(out[i])[v] = sums[i][v]; });
  }

  template <class F>
  static void each(const F& f) {
#pragma GCC unroll 16
    for (int n = 0; n < tile_rows * Vectors; ++n) f(n / Vectors, n % Vectors);
  }
};

/// Covers [column, end) by calls of f(vectors, column), with the widest tiles first.
template <int Lanes, int Vectors = widest_tile<Lanes>, class F>
void each_panel(int column, int end, const F& f) {
  for (; column + (Vectors - 1) * Lanes < end; column += Vectors * Lanes)
    f(std::integral_constant<int, Vectors>{}, column);
  if constexpr (Vectors > 1) each_panel<Lanes, Vectors - 1>(column, end, f);
}

/// So many places' vectors stay in the first cache while a strip's tiles pass over them.
constexpr int cached_places = 2 * Strip::most_rows;

/// A window's rows are short and far apart, so the processor does not foresee them.
constexpr int rows_ahead = 8;

}  // namespace

void copy_in(FloatRows to, const Matrix& from, Window window, float scale) {
  const int padded_columns = round_up(window.columns, padding);
  with_element(from.precision, [&]<class T>(T) {
    vectorized([=, cells = Cells<T>(from)](auto) {
      for (int r = 0; r < window.rows; ++r) {
        const T* row = &cells(window.first_row + r, window.first_column);
        if (r + rows_ahead < window.rows)
          prefetch_row(row + rows_ahead * from.stride, window.columns);
        std::fill_n(to[r] + padded_columns - padding, padding, 0.F);
        SimdLanes{}.each(window.columns, [=](int c) { to[r][c] = scale * row[c]; });
      }
    });
  });
  std::fill(to[window.rows], to[round_up(window.rows, padding)], 0.F);
}

void copy_out(const Target& to, Window window, FloatRows from, float scale) {
  with_element(to.precision, [&]<class T>(T) {
    vectorized([=, cells = Cells<T>(to)](auto) {
      for (int r = 0; r < window.rows; ++r) {
        T* row = &cells(window.first_row + r, window.first_column);
        if (r + rows_ahead < window.rows)
          prefetch_row(row + rows_ahead * to.stride, window.columns);
        if (to.accumulate) {
          SimdLanes{}.each(window.columns, [=](int c) { row[c] = row[c] + scale * from[r][c]; });
        } else {
          SimdLanes{}.each(window.columns, [=](int c) { row[c] = scale * from[r][c]; });
        }
      }
    });
  });
}

void transpose(FloatRows to, FloatRows from, int rows, int columns) {
  vectorized([=]<int Lanes>(FloatLanes<Lanes>) {
    for (int r = 0; r < rows; r += Lanes) {
      for (int c = 0; c < columns; c += Lanes)
        transpose_square<Lanes>(from.from(r, c),
                                [&](int i, const auto& row) { store<Lanes>(to[c + i] + r, row); });
    }
  });
}

void dot_with_past(Strip strip, FloatRows cells, FloatRows own, FloatRows all_transposed,
                   int width) {
  vectorized([=]<int Lanes>(FloatLanes<Lanes>) {
    for (int first = 0; first < strip.end(); first += cached_places) {
      for (int r = 0; r < strip.rows; r += tile_rows) {
        const int end = lesser(first + cached_places, strip.top + r + tile_rows);
        each_panel<Lanes>(first, end, [&](auto vectors, int j) {
          Tile<Lanes, vectors()> tile({}, false);
          for (int d = 0; d < width; ++d) tile.add(own[r] + d, own.stride, all_transposed[d] + j);
          tile.store(cells.from(r, j));
        });
      }
    }
  });
}

void gather_from_past(Strip strip, FloatRows own, FloatRows cells, FloatRows all, int width) {
  vectorized([=]<int Lanes>(FloatLanes<Lanes>) {
    for (int first = 0; first < strip.end(); first += cached_places) {
      each_panel<Lanes>(0, width, [&](auto vectors, int column) {
        for (int r = 0; r < strip.rows; r += tile_rows) {
          Tile<Lanes, vectors()> tile(own.from(r, column), first > 0);
          const int i = strip.top + r;
          const int end = lesser(first + cached_places, i);
          for (int j = first; j < end; ++j) tile.add(cells[r] + j, cells.stride, all[j] + column);
          if (i < first + cached_places) {
#pragma GCC unroll 4
            for (int k = 0; k < tile_rows; ++k)
              tile.add(cells[r] + i + k, cells.stride, all[i + k] + column, k);
          }
          tile.store(own.from(r, column));
        }
      });
    }
  });
}

void spread_to_past(Strip strip, FloatRows all, FloatRows cells, FloatRows own, int width) {
  vectorized([=]<int Lanes>(FloatLanes<Lanes>) {
    each_panel<Lanes>(0, width, [&](auto vectors, int column) {
      for (int j = 0; j < strip.end(); j += tile_rows) {
        Tile<Lanes, vectors()> tile(all.from(j, column), j < strip.top);
        for (int r = std::max(0, j - strip.top); r < strip.rows; ++r)
          tile.add(cells[r] + j, 1, own[r] + column);
        tile.store(all.from(j, column));
      }
    });
  });
}

}  // namespace sparsedist::cpu
