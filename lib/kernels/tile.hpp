#pragma once

// A product of small matrices in shared memory, by the lanes of one warp.

#include "lib/kernels/launch.hpp"

namespace sparsedist::kernels {

inline constexpr int tile_side = 16;
inline constexpr int tile_cells = tile_side * tile_side;

/// Padded to whole tiles. The further 16 bytes a row put the same column of neighbouring rows in
/// different banks.
template <class T>
struct SharedMatrix {
  T* data;
  int stride;

  SPARSEDIST_INLINE static constexpr int stride_for(int columns) {
    return round_up(columns, tile_side) + pack_bytes / static_cast<int>(sizeof(T));
  }
  SPARSEDIST_INLINE static constexpr std::int64_t bytes_for(int rows, int columns) {
    return std::int64_t{round_up(rows, tile_side)} * stride_for(columns) * sizeof(T);
  }

  SPARSEDIST_INLINE T& operator()(int r, int c) const { return data[r * stride + c]; }
  SPARSEDIST_INLINE SharedMatrix from(int r, int c) const { return {&(*this)(r, c), stride}; }
};

#ifdef SPARSEDIST_TENSOR_CORES
template <bool TransposesB>
KOKKOS_INLINE_FUNCTION void multiply_on_tensor_cores(float* out, SharedMatrix<Bf16> a,
                                                     SharedMatrix<Bf16> b, int depth) {
  using namespace nvcuda::wmma;
  using Order = std::conditional_t<TransposesB, col_major, row_major>;
  const auto at = [](SharedMatrix<Bf16> matrix, int r, int c) {
    return reinterpret_cast<const __nv_bfloat16*>(&matrix(r, c));
  };
  fragment<matrix_a, tile_side, tile_side, tile_side, __nv_bfloat16, row_major> left;
  fragment<matrix_b, tile_side, tile_side, tile_side, __nv_bfloat16, Order> right;
  fragment<accumulator, tile_side, tile_side, tile_side, float> sums;
  fill_fragment(sums, 0.F);
  for (int k = 0; k < depth; k += tile_side) {
    load_matrix_sync(left, at(a, 0, k), a.stride);
    load_matrix_sync(right, TransposesB ? at(b, 0, k) : at(b, k, 0), b.stride);
    mma_sync(sums, left, right, sums);
  }
  store_matrix_sync(out, sums, tile_side, mem_row_major);
}
#endif

/// A lane takes 2 x 4 cells, spaced so that the lanes of a warp read different banks.
template <bool TransposesB, class T>
KOKKOS_INLINE_FUNCTION void multiply_on_lanes(const Lanes& lanes, float* out, SharedMatrix<T> a,
                                              SharedMatrix<T> b, int depth) {
  lanes.each(tile_cells / 8, [&](int lane) {
    const int row = lane / 4;
    const int column = lane % 4;
    float sums[2][4] = {};
    for (int k = 0; k < depth; ++k) {
      for (int j = 0; j < 4; ++j) {
        const float right = TransposesB ? b(column + 4 * j, k) : b(k, column + 4 * j);
        for (int i = 0; i < 2; ++i) sums[i][j] += a(row + 8 * i, k) * right;
      }
    }
    for (int i = 0; i < 2; ++i) {
      for (int j = 0; j < 4; ++j) out[(row + 8 * i) * tile_side + column + 4 * j] = sums[i][j];
    }
  });
}

/// out = the first tile of a b, or of a b'. Both must be zero from `depth` to the end of its tile.
/// It waits for what the lanes have written to the operands and read from `out`, and for its
/// result.
template <bool TransposesB, class T>
KOKKOS_INLINE_FUNCTION void multiply_tile(const Lanes& lanes, float* out, SharedMatrix<T> a,
                                          SharedMatrix<T> b, int depth) {
  lanes.sync();
#ifdef SPARSEDIST_TENSOR_CORES
  if constexpr (std::is_same_v<T, Bf16>) {
    multiply_on_tensor_cores<TransposesB>(out, a, b, depth);
  } else
#endif
    multiply_on_lanes<TransposesB>(lanes, out, a, b, depth);
  lanes.sync();
}

}  // namespace sparsedist::kernels
