// A sample's vectors make a matrix Z, too small for a library call to pay. Its dot products are
// the upper triangle of Z Z', and their gradient is G Z, where G is that triangle mirrored.

#include "lib/kernels/interaction.hpp"

#include <algorithm>
#include <vector>

#include "lib/kernels/cpu/prefetch.hpp"
#include "lib/kernels/cpu/threads.hpp"
#include "lib/kernels/cpu/vectorized.hpp"

namespace sparsedist::cpu {
namespace {

/// Enough to hide a multiply-add's latency, and few enough to leave AVX2 registers for operands.
constexpr int tile_sums = 12;

/// Zeros for the calling thread, starting on a cache line.
float* thread_zeros(int count) {
  constexpr int line = per_line<float>;
  thread_local std::vector<float> memory;
  memory.assign(count + line, 0);
  return memory.data() + line - reinterpret_cast<std::uintptr_t>(memory.data()) / 4 % line;
}

/// `count` vectors of `dim` floats, each padded with zeros to whole registers.
struct Padded {
  int count;
  int dim;
  int stride;

  template <class T>
  bool fits() const {
    return std::is_same_v<T, float> && dim == stride;
  }

  /// The sample itself if it fits, and otherwise its copy in `room`.
  template <class T>
  const float* view(const T* sample, float* room) const {
    if (fits<T>()) return reinterpret_cast<const float*>(sample);
    for (int i = 0; i < count; ++i) {
      SimdLanes{}.each(dim, [&](int d) { room[i * stride + d] = sample[i * dim + d]; });
    }
    return room;
  }
};

template <int Lanes>
using Floats = typename VectorOf<float, Lanes>::type;

/// Each register's total. Merging before narrowing takes far fewer shuffles than four reductions.
template <int Lanes>
void store_totals(float* to, const Floats<Lanes> (&sums)[4]) {
  [&]<int... Lane>(std::integer_sequence<int, Lane...>) {
    const auto merge = [](Floats<Lanes>& out, const Floats<Lanes>& a, const Floats<Lanes>& b) {
      out = __builtin_shufflevector(a, b, (Lane / 4 * 4 + Lane % 2 * 2 + Lane / 2 % 2 * Lanes)...) +
            __builtin_shufflevector(a, b,
                                    (Lane / 4 * 4 + Lane % 2 * 2 + Lane / 2 % 2 * Lanes + 1)...);
    };
    Floats<Lanes> low, high, all;
    merge(low, sums[0], sums[1]);
    merge(high, sums[2], sums[3]);
    merge(all, low, high);
    Floats<4> totals = __builtin_shufflevector(all, all, 0, 1, 2, 3);
    for (int i = 4; i < Lanes; i += 4)
      totals += Floats<4>{all[i], all[i + 1], all[i + 2], all[i + 3]};
    *reinterpret_cast<Floats<4>*>(to) = totals;
  }(std::make_integer_sequence<int, Lanes>());
}

constexpr int dot_columns = 4;
constexpr int dot_rows = tile_sums / dot_columns;

/// The dots of a few vectors from `row` on with a few from `column` on.
template <int Lanes>
void dot_tile(float* dots, int dots_stride, const float* z, Padded shape, int row, int column) {
  const auto vector = [=](int i) { return z + lesser(i, shape.count - 1) * shape.stride; };
  const float *left[dot_rows], *right[dot_columns];
  for (int i = 0; i < dot_rows; ++i) left[i] = vector(row + i);
  for (int j = 0; j < dot_columns; ++j) right[j] = vector(column + j);

  Floats<Lanes> sums[dot_rows][dot_columns] = {};
  for (std::int64_t d = 0; d < shape.stride; d += Lanes) {
    Floats<Lanes> held[dot_rows];
    for (int i = 0; i < dot_rows; ++i)
      held[i] = *reinterpret_cast<const Floats<Lanes>*>(left[i] + d);
    for (int j = 0; j < dot_columns; ++j) {
      const Floats<Lanes> other = *reinterpret_cast<const Floats<Lanes>*>(right[j] + d);
      for (int i = 0; i < dot_rows; ++i) sums[i][j] += held[i] * other;
    }
  }
#pragma GCC unroll 4
  for (int i = 0; i < dot_rows; ++i)
    store_totals<Lanes>(dots + (row + i) * dots_stride + column, sums[i]);
}

template <int Lanes, class T>
void dots_of_samples(const Matrix y, const Matrix x, int dim, Range samples) {
  const int count = x.columns / dim;
  const Padded shape{count, dim, round_up(dim, Lanes)};
  const int dots_stride = count + dot_columns;
  float* room = thread_zeros(count * shape.stride + (count + dot_rows) * dots_stride);
  float* dots = room + count * shape.stride;
  const int tiles = count * count / (2 * tile_sums) + 1;

  for (std::int64_t r = samples.begin; r < samples.end; ++r) {
    const float* z = shape.view(Cells<T>(x).row(r), room);
    SteadyPrefetch next(Cells<T>(x).row(lesser(r + 1, x.rows - 1)), x.columns, tiles);
    for (int i = 0; i < count; i += dot_rows) {
      for (int j = i + 1; j < count; j += dot_columns) {
        next.advance();
        dot_tile<Lanes>(dots, dots_stride, z, shape, i, j);
      }
    }
    T* out = Cells<T>(y).row(r);
    for (int i = 0; i < count; out += count - ++i) {
      const float* from = dots + i * dots_stride + i + 1;
      SimdLanes{}.each(count - i - 1, [&](int j) { out[j] = from[j]; });
    }
  }
}

/// out = G Z, or out += G Z.
struct MirroredProduct {
  const float* mirrored;  ///< G, followed by a tile's worth of slack
  const float* z;
  float* out;
  Padded shape;
  bool accumulate;

  /// Covers the columns from `column` on with tiles that are `Vectors` wide, then narrower ones.
  template <int Lanes, int Vectors, class BeforeTile>
  void run(int column, const BeforeTile& before_tile) const {
    for (; column + Vectors * Lanes <= shape.stride; column += Vectors * Lanes) {
      for (int row = 0; row < shape.count; row += tile_sums / Vectors) {
        before_tile();
        tile<Lanes, Vectors>(row, column);
      }
    }
    if constexpr (Vectors > 1) run<Lanes, Vectors / 2>(column, before_tile);
  }

  template <int Lanes, int Vectors>
  void tile(int row, int column) const {
    constexpr int rows = tile_sums / Vectors;
    Floats<Lanes> sums[rows][Vectors] = {};
    for (int k = 0; k < shape.count; ++k) {
      const auto* right = reinterpret_cast<const Floats<Lanes>*>(z + k * shape.stride + column);
      const float* left = mirrored + k * shape.count + row;  // G's column is also its row
      // Only the shorter side of the tile fits in the spare registers, so it varies fastest.
#pragma GCC unroll 12
      for (int n = 0; n < tile_sums; ++n) {
        const int i = rows < Vectors ? n % rows : n / Vectors;
        const int v = rows < Vectors ? n / rows : n % Vectors;
        sums[i][v] += left[i] * right[v];
      }
    }
#pragma GCC unroll 12
    for (int i = 0; i < rows; ++i) {
      if (row + i == shape.count) break;
      auto* to = reinterpret_cast<Floats<Lanes>*>(out + (row + i) * shape.stride + column);
      for (int v = 0; v < Vectors; ++v) to[v] = accumulate ? to[v] + sums[i][v] : sums[i][v];
    }
  }
};

template <int Lanes, class T>
void gradients_of_samples(const Target dx, const Matrix dy, const Matrix x, int dim,
                          Range samples) {
  const int count = x.columns / dim;
  const Padded shape{count, dim, round_up(dim, Lanes)};
  float* room = thread_zeros(count * (2 * shape.stride + count) + tile_sums);
  float* sums = room + count * shape.stride;
  float* mirrored = sums + count * shape.stride;
  const bool is_direct = shape.fits<T>();
  const int tiles = count * shape.stride / (Lanes * tile_sums) + 1;

  for (std::int64_t r = samples.begin; r < samples.end; ++r) {
    const T* pair = Cells<T>(dy).row(r);
    for (int i = 0; i < count; ++i) {
      for (int j = i + 1; j < count; ++j)
        mirrored[i * count + j] = mirrored[j * count + i] = *pair++;
    }

    T* out = Cells<T>(dx).row(r);
    const std::int64_t next = lesser(r + 1, x.rows - 1);
    SteadyPrefetch next_sample(Cells<T>(x).row(next), x.columns, tiles);
    SteadyPrefetch next_out(Cells<T>(dx).row(next), x.columns, tiles);
    const MirroredProduct product{mirrored, shape.view(Cells<T>(x).row(r), room),
                                  is_direct ? reinterpret_cast<float*>(out) : sums, shape,
                                  is_direct && dx.accumulate};
    product.run<Lanes, 4>(0, [&] {
      next_sample.advance();
      next_out.advance();
    });
    for (int i = 0; !is_direct && i < count; ++i, out += dim) {
      const float* sum = sums + i * shape.stride;
      SimdLanes{}.each(dim, [&](int d) { out[d] = dx.accumulate ? out[d] + sum[d] : sum[d]; });
    }
  }
}

}  // namespace

void pair_dots(const Matrix& y, const Matrix& x, int dim) {
#pragma omp parallel
  with_element(x.precision, [&]<class T>(T) {
    vectorized([&](auto lanes) { dots_of_samples<lanes(), T>(y, x, dim, thread_share(x.rows)); });
  });
}

void pair_dots_backward(const Target& dx, const Matrix& dy, const Matrix& x, int dim) {
#pragma omp parallel
  with_element(x.precision, [&]<class T>(T) {
    vectorized([&](auto lanes) {
      gradients_of_samples<lanes(), T>(dx, dy, x, dim, thread_share(x.rows));
    });
  });
}

}  // namespace sparsedist::cpu
