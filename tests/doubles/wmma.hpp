#pragma once

// A double of the calls for tensor cores, for tiles of 16 x 16 x 16 in bf16. It checks the
// alignments that CUDA's programming guide demands, and each lane has only its share of the sums.

#include <array>
#include <cstdint>
#include <type_traits>

#include "lib/kernels/element.hpp"
#include "tests/doubles/cuda_double.hpp"

struct __nv_bfloat16;  // NOLINT(bugprone-reserved-identifier)

namespace nvcuda::wmma {

inline thread_local int lane = 0, lanes = 1;

struct matrix_a;
struct matrix_b;
struct accumulator;
struct row_major;
struct col_major;
enum layout_t { mem_row_major };

template <class Role, int M, int N, int K, class T, class Order = void>
struct fragment {
  static_assert(M == 16 && N == 16 && K == 16);
  static_assert(std::is_same_v<
                T, std::conditional_t<std::is_same_v<Role, accumulator>, float, __nv_bfloat16>>);
  static constexpr bool is_row_major = std::is_same_v<Order, row_major>;

  std::array<float, 256> cells;
};

template <class T>
void check_alignment(const T* data, unsigned stride) {
  if (reinterpret_cast<std::uintptr_t>(data) % 32 != 0 || stride * sizeof(T) % 16 != 0)
    sparsedist::doubles::violate("a tile is misaligned");
}

template <class Fragment>
void fill_fragment(Fragment& sums, float value) {
  sums.cells.fill(value);
}

template <class Fragment>
void load_matrix_sync(Fragment& to, const __nv_bfloat16* tile, unsigned stride) {
  const auto* data = reinterpret_cast<const sparsedist::Bf16*>(tile);
  check_alignment(data, stride);
  for (int i = 0; i < 256; ++i)
    to.cells[i] =
        Fragment::is_row_major ? data[i / 16 * stride + i % 16] : data[i % 16 * stride + i / 16];
}

template <class Sums, class A, class B>
void mma_sync(Sums& out, const A& a, const B& b, const Sums& in) {
  for (int i = lanes - 1 - lane; i < 256; i += lanes) {
    float sum = in.cells[i];
    for (int k = 0; k < 16; ++k) sum += a.cells[i / 16 * 16 + k] * b.cells[k * 16 + i % 16];
    out.cells[i] = sum;
  }
}

template <class Sums>
void store_matrix_sync(float* data, const Sums& sums, unsigned stride, layout_t) {
  check_alignment(data, stride);
  for (int i = lanes - 1 - lane; i < 256; i += lanes)
    data[i / 16 * stride + i % 16] = sums.cells[i];
}

}  // namespace nvcuda::wmma
