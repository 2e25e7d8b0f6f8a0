// A sample's vectors make a matrix Z, too small for a library call to pay. Its dot products are
// the upper triangle of Z Z', and their gradient is G Z, where G is that triangle mirrored.

#include "lib/kernels/interaction.hpp"

#include <algorithm>
#include <vector>

#include "lib/kernels/cpu/threads.hpp"
#include "lib/kernels/cpu/vectorized.hpp"

namespace sparsedist::cpu {
namespace {

constexpr int tile_rows = 4;
constexpr int widest_vector = 16;

constexpr int round_up(int n, int multiple) { return (n + multiple - 1) / multiple * multiple; }

/// Three matrices, padded with zeros to whole tiles, for c = a b.
struct Tiles {
  int depth;
  int columns;
  float* a;
  float* b;
  float* c;

  Tiles(int rows, int inner, int width) : depth(inner), columns(round_up(width, widest_vector)) {
    thread_local std::vector<float> memory;
    rows = round_up(rows, tile_rows);
    memory.assign(rows * depth + (depth + rows) * columns + widest_vector, 0);
    const auto misalignment = reinterpret_cast<std::uintptr_t>(memory.data()) / 4 % widest_vector;
    b = memory.data() + widest_vector - misalignment;
    c = b + depth * columns;
    a = c + rows * columns;
  }

  /// One tile of c, kept in registers.
  template <int Lanes, int Vectors>
  void multiply_tile(int row, int column) const {
    using Vector = typename VectorOf<float, Lanes>::type;
    Vector sums[tile_rows][Vectors] = {};
    for (int k = 0; k < depth; ++k) {
      const Vector* right = reinterpret_cast<const Vector*>(b + k * columns + column);
      for (int i = 0; i < tile_rows; ++i) {
        for (int v = 0; v < Vectors; ++v) sums[i][v] += a[(row + i) * depth + k] * right[v];
      }
    }
    for (int i = 0; i < tile_rows; ++i) {
      Vector* out = reinterpret_cast<Vector*>(c + (row + i) * columns + column);
      for (int v = 0; v < Vectors; ++v) out[v] = sums[i][v];
    }
  }

  template <int Lanes>
  void multiply_rows(int row, int first_column, int end_column) const {
    int column = first_column / Lanes * Lanes;
    for (; column + Lanes < end_column; column += 2 * Lanes) multiply_tile<Lanes, 2>(row, column);
    if (column < end_column) multiply_tile<Lanes, 1>(row, column);
  }
};

template <int Lanes, class T>
void sample_dots(const Tiles tiles, T* __restrict y, const T* __restrict x, int count, int dim) {
  for (int c = 0; c < count * dim; ++c) tiles.a[c] = x[c];
  for (int i = 0; i < count; ++i) {
#pragma GCC unroll 8
    for (int d = 0; d < dim; ++d) tiles.b[d * tiles.columns + i] = tiles.a[i * dim + d];
  }
  for (int i = 0; i < count - 1; i += tile_rows) tiles.multiply_rows<Lanes>(i, i + 1, count);
  for (int i = 0; i < count - 1; ++i) {
    for (int j = i + 1; j < count; ++j) *y++ = tiles.c[i * tiles.columns + j];
  }
}

template <int Lanes, class T>
void sample_dots_backward(const Tiles tiles, T* __restrict dx, bool accumulate,
                          const T* __restrict dy, const T* __restrict x, int count, int dim) {
  for (int i = 0; i < count; ++i) {
    for (int d = 0; d < dim; ++d) tiles.b[i * tiles.columns + d] = x[i * dim + d];
    for (int j = i + 1; j < count; ++j) tiles.a[i * count + j] = tiles.a[j * count + i] = *dy++;
  }
  for (int i = 0; i < count; i += tile_rows) tiles.multiply_rows<Lanes>(i, 0, dim);
  for (int i = 0; i < count; ++i, dx += dim) {
    const float* sum = tiles.c + i * tiles.columns;
    for (int d = 0; d < dim; ++d) dx[d] = accumulate ? dx[d] + sum[d] : sum[d];
  }
}

}  // namespace

void pair_dots(const Matrix& y, const Matrix& x, int dim) {
  const int count = x.columns / dim;
#pragma omp parallel
  with_element(x.precision, [&]<class T>(T) {
    const Tiles tiles(count, dim, count);
    const Range share = thread_share(x.rows);
    vectorized([&](auto lanes) {
      for (std::int64_t r = share.begin; r < share.end; ++r) {
        sample_dots<lanes()>(tiles, Cells<T>(y).row(r), Cells<T>(x).row(r), count, dim);
      }
    });
  });
}

void pair_dots_backward(const Target& dx, const Matrix& dy, const Matrix& x, int dim) {
  const int count = x.columns / dim;
#pragma omp parallel
  with_element(x.precision, [&]<class T>(T) {
    const Tiles tiles(count, count, dim);
    const Range share = thread_share(x.rows);
    vectorized([&](auto lanes) {
      for (std::int64_t r = share.begin; r < share.end; ++r) {
        sample_dots_backward<lanes()>(tiles, Cells<T>(dx).row(r), dx.accumulate,
                                      Cells<T>(dy).row(r), Cells<T>(x).row(r), count, dim);
      }
    });
  });
}

}  // namespace sparsedist::cpu
