// A sample's vectors make a matrix Z, too small for a library call to pay. Its dot products are
// the upper triangle of Z Z', and their gradient is G Z, where G is that triangle mirrored.

#include "lib/kernels/interaction.hpp"

#include <algorithm>
#include <vector>

#include "lib/kernels/cpu/prefetch.hpp"
#include "lib/kernels/cpu/threads.hpp"
#include "lib/kernels/cpu/words.hpp"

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

/// `count` vectors, each padded with zeros to `stride` words, which fill whole registers.
struct Padded {
  int count;
  int stride;
};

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
template <class Words, int Lanes = Words::lanes>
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
      for (int i = 0; i < dot_rows; ++i) Words::add(sums[i][j], held[i], other);
    }
  }
#pragma GCC unroll 4
  for (int i = 0; i < dot_rows; ++i)
    store_totals<Lanes>(dots + (row + i) * dots_stride + column, sums[i]);
}

template <class Words, class T>
void dots_of_samples(const Matrix y, const Matrix x, int dim, Range samples) {
  const int count = x.columns / dim;
  const Padded shape{count, round_up(divide_up(dim, Words::numbers), Words::lanes)};
  const bool fits =
      std::is_same_v<T, typename Words::Number> && dim == shape.stride * Words::numbers;
  const int dots_stride = count + dot_columns;
  float* room = thread_zeros(count * shape.stride + (count + dot_rows + 1) * dots_stride +
                             y.columns + 2 * Words::lanes);
  float* dots = room + count * shape.stride;
  float* triangle = dots + (count + dot_rows + 1) * dots_stride + Words::lanes;
  const int tiles = count * count / (2 * tile_sums) + 1;

  for (std::int64_t r = samples.begin; r < samples.end; ++r) {
    const T* sample = Cells<T>(x).row(r);
    for (int i = 0; !fits && i < count; ++i)
      Words::copy_along(room + i * shape.stride, sample + i * dim, dim);
    const float* z = fits ? reinterpret_cast<const float*>(sample) : room;
    SteadyPrefetch next(Cells<T>(x).row(lesser(r + 1, x.rows - 1)), x.columns, tiles);
    for (int i = 0; i < count; i += dot_rows) {
      for (int j = i + 1; j < count; j += dot_columns) {
        next.advance();
        dot_tile<Words>(dots, dots_stride, z, shape, i, j);
      }
    }
    // Each row's last register spills over, and the next row covers that.
    float* to = triangle;
    for (int i = 0; i < count; to += count - ++i) {
      for (int j = i + 1; j < count; j += Words::lanes)
        store<Words::lanes>(to + j - i - 1,
                            *registers_at<Words::lanes>(dots + i * dots_stride + j));
    }
    convert<Words::lanes>(Cells<T>(y).row(r), triangle, y.columns);
  }
}

/// out = G Z, or out += G Z. The words of both lie down their columns.
template <class Words, class T, int Lanes = Words::lanes>
struct MirroredProduct {
  const float* mirrored;  ///< G, followed by a tile's worth of slack
  const float* z;
  T* out;
  Padded shape;
  int dim;
  bool accumulate;

  /// Covers the columns from `column` on with tiles that are `Vectors` wide, then narrower ones.
  template <int Vectors, class BeforeTile>
  void run(int column, const BeforeTile& before_tile) const {
    for (; column + Vectors * Lanes <= shape.stride; column += Vectors * Lanes) {
      for (int row = 0; row < shape.count; row += tile_sums / Vectors) {
        before_tile();
        tile<Vectors>(row, column);
      }
    }
    if constexpr (Vectors > 1) run<Vectors / 2>(column, before_tile);
  }

  template <int Vectors>
  void tile(int row, int column) const {
    constexpr int rows = tile_sums / Vectors;
    Floats<Lanes> sums[rows][Vectors] = {};
    for (int k = 0; k < divide_up(shape.count, Words::numbers); ++k) {
      const auto* right = registers_at<Lanes>(z + k * shape.stride + column);
      const float* left = mirrored + k * shape.count + row;  // G's column is also its row
      // Only the shorter side of the tile fits in the spare registers, so it varies fastest.
#pragma GCC unroll 12
      for (int n = 0; n < tile_sums; ++n) {
        const int i = rows < Vectors ? n % rows : n / Vectors;
        const int v = rows < Vectors ? n / rows : n % Vectors;
        Words::add(sums[i][v], right[v], left + i);
      }
    }
#pragma GCC unroll 12
    for (int n = 0; n < tile_sums; ++n) {
      const int i = n / Vectors, v = n % Vectors, c = column + v * Lanes;
      if (row + i == shape.count) break;
      Words::put(out + (row + i) * dim + c, sums[i][v], v + 1 < Vectors ? Lanes : dim - c,
                 accumulate);
    }
  }
};

template <class Words, class T>
void gradients_of_samples(const Target dx, const Matrix dy, const Matrix x, int dim,
                          Range samples) {
  using Number = typename Words::Number;
  constexpr int numbers = Words::numbers;
  const int count = x.columns / dim;
  const Padded shape{count, round_up(dim, Words::lanes)};
  const bool fits = std::is_same_v<T, float> && dim == shape.stride;
  float* room = thread_zeros(count * (shape.stride + count) + tile_sums);
  float* mirrored = room + count * shape.stride;
  const auto set = [=](unsigned i, unsigned j, Number value) {
    std::memcpy(reinterpret_cast<Number*>(mirrored + i / numbers * count + j) + i % numbers, &value,
                sizeof value);
  };
  const int tiles = count * shape.stride / (Words::lanes * tile_sums) + 1;

  for (std::int64_t r = samples.begin; r < samples.end; ++r) {
    const T* pair = Cells<T>(dy).row(r);
    for (int i = 0; i < count; ++i) {
      for (int j = i + 1; j < count; ++j, ++pair) set(i, j, *pair), set(j, i, *pair);
    }
    const T* sample = Cells<T>(x).row(r);
    for (int i = 0; !fits && i < count; i += numbers)
      Words::copy_across(room + i / numbers * shape.stride, sample + i * dim, dim, count - i);

    const std::int64_t next = lesser(r + 1, x.rows - 1);
    SteadyPrefetch next_sample(Cells<T>(x).row(next), x.columns, tiles);
    SteadyPrefetch next_out(Cells<T>(dx).row(next), x.columns, tiles);
    const float* z = fits ? reinterpret_cast<const float*>(sample) : room;
    const MirroredProduct<Words, T> product{mirrored, z,   Cells<T>(dx).row(r),
                                            shape,    dim, dx.accumulate};
    product.template run<4>(0, [&] {
      next_sample.advance();
      next_out.advance();
    });
  }
}

}  // namespace

void pair_dots(const Matrix& y, const Matrix& x, int dim) {
#pragma omp parallel
  with_words(x.precision, [&]<class Words, class T>(Words, T) {
    dots_of_samples<Words, T>(y, x, dim, thread_share(x.rows));
  });
}

void pair_dots_backward(const Target& dx, const Matrix& dy, const Matrix& x, int dim) {
#pragma omp parallel
  with_words(x.precision, [&]<class Words, class T>(Words, T) {
    gradients_of_samples<Words, T>(dx, dy, x, dim, thread_share(x.rows));
  });
}

}  // namespace sparsedist::cpu
