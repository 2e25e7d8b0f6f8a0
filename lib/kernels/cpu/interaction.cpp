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

constexpr int tile_rows = 4;
constexpr int line_floats = 16;

constexpr int padded(int floats) { return (floats + line_floats - 1) / line_floats * line_floats; }

/// Zeros for the calling thread, starting on a cache line.
float* thread_zeros(int count) {
  thread_local std::vector<float> memory;
  memory.assign(count + line_floats, 0);
  return memory.data() + line_floats -
         reinterpret_cast<std::uintptr_t>(memory.data()) / 4 % line_floats;
}

/// c = a b or c += a b, where b and c have the same stride, of whole vectors.
struct SmallProduct {
  const float* a;
  const float* b;
  float* c;
  int rows;
  int depth;
  int stride;
  bool accumulate = false;

  template <int Lanes, int Vectors>
  void tile(int row, int column) {
    using Vector = typename VectorOf<float, Lanes>::type;
    const float* left[tile_rows];
    for (int i = 0; i < tile_rows; ++i) left[i] = a + std::min(row + i, rows - 1) * depth;
    Vector sums[tile_rows][Vectors] = {};
    for (int k = 0; k < depth; ++k) {
      const Vector* right = reinterpret_cast<const Vector*>(b + k * stride + column);
      for (int i = 0; i < tile_rows; ++i) {
        for (int v = 0; v < Vectors; ++v) sums[i][v] += left[i][k] * right[v];
      }
    }
    for (int i = 0; i < tile_rows; ++i) {
      if (row + i == rows) break;
      Vector* out = reinterpret_cast<Vector*>(c + (row + i) * stride + column);
      for (int v = 0; v < Vectors; ++v) out[v] = accumulate ? out[v] + sums[i][v] : sums[i][v];
    }
  }

  template <int Lanes>
  void band(int row, int first_column, int end_column) {
    int column = first_column / Lanes * Lanes;
    for (; column + Lanes < end_column; column += 2 * Lanes) tile<Lanes, 2>(row, column);
    if (column < end_column) tile<Lanes, 1>(row, column);
  }
};

/// In blocks of four by four, which are shuffled in registers.
void transpose(float* __restrict to, int stride, const float* __restrict from, int rows,
               int columns) {
  using Four = VectorOf<float, 4>::type;
  const int whole = columns / 4 * 4;
  for (int i = 0; i < rows; i += 4) {
    const auto row = [&](int k) { return from + std::min(i + k, rows - 1) * columns; };
    for (int d = 0; d < whole; d += 4) {
      const auto load = [&](int k) -> Four { return *reinterpret_cast<const Four*>(row(k) + d); };
      const Four p = load(0), q = load(1), r = load(2), s = load(3);
      const Four pq_low{p[0], q[0], p[1], q[1]}, pq_high{p[2], q[2], p[3], q[3]};
      const Four rs_low{r[0], s[0], r[1], s[1]}, rs_high{r[2], s[2], r[3], s[3]};
      const auto store = [&](int k, Four values) {
        *reinterpret_cast<Four*>(to + (d + k) * stride + i) = values;
      };
      store(0, Four{pq_low[0], pq_low[1], rs_low[0], rs_low[1]});
      store(1, Four{pq_low[2], pq_low[3], rs_low[2], rs_low[3]});
      store(2, Four{pq_high[0], pq_high[1], rs_high[0], rs_high[1]});
      store(3, Four{pq_high[2], pq_high[3], rs_high[2], rs_high[3]});
    }
    for (int d = whole; d < columns; ++d) {
      for (int k = 0; k < 4; ++k) to[d * stride + i + k] = row(k)[d];
    }
  }
}

/// Asks for the same part of the next sample, so that it arrives during this one's arithmetic.
template <class T>
void prefetch_band(const T* next_sample, int row, int count, int dim) {
  prefetch_row(next_sample + row * dim, std::min(tile_rows, count - row) * dim);
}

template <int Lanes, class T>
void dots_of_samples(const Matrix y, const Matrix x, int dim, Range samples) {
  const int count = x.columns / dim;
  const int stride = padded(count);
  float* transposed = thread_zeros((dim + count) * stride + x.columns);
  float* dots = transposed + dim * stride;
  float* widened = dots + count * stride;

  for (std::int64_t r = samples.begin; r < samples.end; ++r) {
    const T* sample = Cells<T>(x).row(r);
    const float* z = widened;
    if constexpr (std::is_same_v<T, float>) {
      z = sample;
    } else {
      std::copy_n(sample, x.columns, widened);
    }
    transpose(transposed, stride, z, count, dim);
    SmallProduct product{z, transposed, dots, count, dim, stride};
    for (int i = 0; i < count; i += tile_rows) {
      prefetch_band(Cells<T>(x).row(std::min(r + 1, x.rows - 1)), i, count, dim);
      product.band<Lanes>(i, i + 1, count);
    }
    T* out = Cells<T>(y).row(r);
    for (int i = 0; i < count; out += count - ++i) {
      const float* from = dots + i * stride + i + 1;
      SimdLanes{}.each(count - i - 1, [&](int j) { out[j] = from[j]; });
    }
  }
}

template <int Lanes, class T>
void gradients_of_samples(const Target dx, const Matrix dy, const Matrix x, int dim,
                          Range samples) {
  const int count = x.columns / dim;
  const int stride = padded(dim);
  float* z = thread_zeros(count * (2 * stride + count));
  float* sums = z + count * stride;
  float* mirrored = sums + count * stride;

  for (std::int64_t r = samples.begin; r < samples.end; ++r) {
    const T* sample = Cells<T>(x).row(r);
    T* out = Cells<T>(dx).row(r);
    const T* pair = Cells<T>(dy).row(r);
    for (int i = 0; i < count; ++i) {
      for (int j = i + 1; j < count; ++j)
        mirrored[i * count + j] = mirrored[j * count + i] = *pair++;
    }

    SmallProduct product{mirrored, z, sums, count, count, stride};
    if constexpr (std::is_same_v<T, float>) {
      if (dim == stride) product = {mirrored, sample, out, count, count, stride, dx.accumulate};
    }
    const bool is_staged = product.b == z;
    for (int i = 0; is_staged && i < count; ++i) {
      SimdLanes{}.each(dim, [&](int d) { z[i * stride + d] = sample[i * dim + d]; });
    }
    for (int i = 0; i < count; i += tile_rows) {
      prefetch_band(Cells<T>(x).row(std::min(r + 1, x.rows - 1)), i, count, dim);
      prefetch_band(Cells<T>(dx).row(std::min(r + 1, x.rows - 1)), i, count, dim);
      product.band<Lanes>(i, 0, dim);
    }
    for (int i = 0; is_staged && i < count; ++i, out += dim) {
      const float* sum = sums + i * stride;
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
