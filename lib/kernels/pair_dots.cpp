// A sample's vectors make a matrix Z. Its dot products are the upper triangle of Z Z', and their
// gradient is G Z, where G is that triangle mirrored. A warp stages Z in shared memory, so that it
// is read once, and multiplies there tile by tile.

#include "lib/kernels/interaction.hpp"
#include "lib/kernels/tile.hpp"

namespace sparsedist {
namespace kernels {

/// A sample's shared memory: a tile of results, Z, and in the backward pass G.
template <class T>
struct Staging {
  using Shared = SharedMatrix<T>;
  static constexpr int tile_bytes = tile_cells * sizeof(float);

  int count;
  int dim;

  KOKKOS_FUNCTION std::int64_t forward_bytes() const {
    return tile_bytes + Shared::bytes_for(count, dim);
  }
  std::int64_t backward_bytes() const { return forward_bytes() + Shared::bytes_for(count, count); }

  KOKKOS_FUNCTION static float* tile(const Lanes& lanes) {
    return reinterpret_cast<float*>(lanes.shared());
  }

  template <class E>
  KOKKOS_FUNCTION Shared load_vectors(const Lanes& lanes, const E* sample) const {
    constexpr int n = numbers_in<E>;
    const Shared z{reinterpret_cast<T*>(lanes.shared() + tile_bytes), Shared::stride_for(dim)};
    const int cells = round_up(dim, tile_side) / n;
    lanes.each(round_up(count, tile_side) * cells, [&](int k) {
      const int i = k / cells;
      const int d = k % cells * n;
      E cell = 0.F;
      if (i < count && d < dim) cell = sample[(i * dim + d) / n];
      *reinterpret_cast<E*>(&z(i, d)) = cell;
    });
    return z;
  }

  KOKKOS_FUNCTION Shared load_mirrored(const Lanes& lanes, const T* pairs) const {
    const Shared g{reinterpret_cast<T*>(lanes.shared() + forward_bytes()),
                   Shared::stride_for(count)};
    const int side = round_up(count, tile_side);
    lanes.each(side * side, [&](int k) {
      const int i = k / side;
      const int j = k % side;
      const bool is_pair = i != j && i < count && j < count;
      g(i, j) =
          is_pair ? pairs[i < j ? pair_column(i, j, count) : pair_column(j, i, count)] : T{0.F};
    });
    return g;
  }
};

template <class T, class E>
void staged_dots(Stream stream, const Matrix& out, Cells<E> x, Staging<T> staging) {
  const Cells<T> y(out);
  const int count = staging.count;
  for_each_staged_row(
      stream, "staged_dots", out.rows, staging.forward_bytes(),
      KOKKOS_LAMBDA(const Lanes& lanes, std::int64_t r) {
        const SharedMatrix<T> z = staging.load_vectors(lanes, x.row(r));
        float* tile = staging.tile(lanes);
        for (int top = 0; top < count; top += tile_side) {
          for (int left = top; left < count; left += tile_side) {
            multiply_tile<true>(lanes, tile, z.from(top, 0), z.from(left, 0), staging.dim);
            lanes.each(tile_cells, [&](int k) {
              const int i = top + k / tile_side;
              const int j = left + k % tile_side;
              if (i < j && j < count) y(r, pair_column(i, j, count)) = tile[k];
            });
          }
        }
      });
}

template <class T, class E>
void staged_dots_backward(Stream stream, const Target& target, Cells<T> dy, Cells<E> x,
                          Staging<T> staging) {
  const Cells<E> dx(target);
  const bool accumulate = target.accumulate;
  for_each_staged_row(
      stream, "staged_dots_backward", target.rows, staging.backward_bytes(),
      KOKKOS_LAMBDA(const Lanes& lanes, std::int64_t r) {
        constexpr int n = numbers_in<E>;
        const SharedMatrix<T> z = staging.load_vectors(lanes, x.row(r));
        const SharedMatrix<T> g = staging.load_mirrored(lanes, dy.row(r));
        float* tile = staging.tile(lanes);
        for (int top = 0; top < staging.count; top += tile_side) {
          for (int left = 0; left < staging.dim; left += tile_side) {
            multiply_tile<false>(lanes, tile, g.from(top, 0), z.from(0, left), staging.count);
            lanes.each(tile_cells / n, [&](int k) {
              const int i = top + k * n / tile_side;
              const int d = left + k * n % tile_side;
              if (i >= staging.count || d >= staging.dim) return;
              Wide<E> sum = reinterpret_cast<const Wide<E>*>(tile)[k];
              E& cell = dx(r, (i * staging.dim + d) / n);
              if (accumulate) sum = sum + cell;
              cell = sum;
            });
          }
        }
      });
}

// For samples too large to stage:

template <class T>
void direct_dots(Stream stream, const Matrix& out, Cells<T> x, int count, int dim) {
  const Cells<T> y(out);
  for_each_cell(
      stream, "direct_dots", out.rows, count * count, KOKKOS_LAMBDA(std::int64_t r, int pair) {
        const int i = pair / count;
        const int j = pair % count;
        if (j <= i) return;
        float dot = 0;
        for (int d = 0; d < dim; ++d) dot += x(r, i * dim + d) * x(r, j * dim + d);
        y(r, pair_column(i, j, count)) = dot;
      });
}

template <class T>
void direct_dots_backward(Stream stream, const Target& dx, Cells<T> dy, Cells<T> x, int dim) {
  const int count = dx.columns / dim;
  store<T>(
      stream, "direct_dots_backward", dx, KOKKOS_LAMBDA(std::int64_t r, int c) {
        const int i = c / dim;
        const int d = c % dim;
        float sum = 0;
        for (int j = 0; j < i; ++j) sum += dy(r, pair_column(j, i, count)) * x(r, j * dim + d);
        for (int j = i + 1; j < count; ++j)
          sum += dy(r, pair_column(i, j, count)) * x(r, j * dim + d);
        return sum;
      });
}

}  // namespace kernels

void pair_dots(Stream stream, const Matrix& y, const Matrix& x, int dim) {
  if (kernel_set() != KernelSet::portable) return cpu::pair_dots(y, x, dim);
  with_element(x.precision, [&]<class T>(T) {
    const kernels::Staging<T> staging{x.columns / dim, dim};
    if (staging.forward_bytes() > most_shared_bytes)
      return kernels::direct_dots(stream, y, Cells<T>(x), staging.count, dim);
    with_packs_of<pack_size<T>>(RowShapes(x, dim), [&]<int N>(PackSize<N>) {
      kernels::staged_dots(stream, y, Cells<Packed<T, N>>(x), staging);
    });
  });
}

void pair_dots_backward(Stream stream, const Target& dx, const Matrix& dy, const Matrix& x,
                        int dim) {
  if (kernel_set() != KernelSet::portable) return cpu::pair_dots_backward(dx, dy, x, dim);
  with_element(x.precision, [&]<class T>(T) {
    const kernels::Staging<T> staging{x.columns / dim, dim};
    if (staging.backward_bytes() > most_shared_bytes)
      return kernels::direct_dots_backward(stream, dx, Cells<T>(dy), Cells<T>(x), dim);
    with_packs_of<pack_size<T>>(RowShapes(dx, x, dim), [&]<int N>(PackSize<N>) {
      kernels::staged_dots_backward(stream, dx, Cells<T>(dy), Cells<Packed<T, N>>(x), staging);
    });
  });
}

}  // namespace sparsedist
