// On processors that have bf16 pairs but no matrix units, oneDNN is a tenth below their peak, and a
// third below for odd widths, transposed operands and sums into c. A training step is full of
// those.
//
// An operand is packed into *strips* of 16 columns of b, or rows of a, with a register of pairs for
// every two steps of depth. A block of b's strips stays in the second cache while all rows of a
// pass over it. A tile of c runs through the whole depth in registers, so it is rounded only once.

#include "lib/kernels/cpu/pair_product.hpp"

#include "lib/kernels/cpu/bf16_pairs.hpp"
#include "lib/kernels/cpu/threads.hpp"

namespace sparsedist::cpu {

#ifdef __x86_64__
namespace {

constexpr int product_rows = 8;
constexpr int product_strips = 3;
constexpr int panel_columns = product_strips * pair_lanes;
constexpr std::int64_t block_bytes = 384 << 10;
/// A deeper product is summed in slices, if c can hold them unrounded.
constexpr std::int64_t slice_depth = 1024;

/// Packs the 16 lines from `first` on, where a line lies along a row of the matrix.
void pack_rows(Pairs* strip, const Matrix& matrix, std::int64_t first) {
  const Cells<Bf16> cells(matrix);
  for (int depth = 0; depth < matrix.columns; depth += 2 * pair_lanes) {
    Pairs square[pair_lanes];
#pragma GCC unroll 16
    for (int i = 0; i < pair_lanes; ++i)
      load_pairs(square[i], &cells(lesser(first + i, matrix.rows - 1), depth),
                 matrix.columns - depth);
    transpose_registers<pair_lanes>(square);
#pragma GCC unroll 16
    for (int i = 0; i < pair_lanes; ++i) strip[depth / 2 + i] = square[i];
  }
}

/// Packs the lines of a range of strips, which lie down the matrix's columns.
void pack_columns(Pairs* strips, std::int64_t strip_size, const Matrix& matrix, Range range) {
  constexpr int band = 16;  // rows, so that both sides are read and written in runs
  const Cells<Bf16> cells(matrix);
  for (std::int64_t top = 0; top < matrix.rows; top += band) {
    for (std::int64_t s = range.begin; s < range.end; ++s) {
      const int column = static_cast<int>(s) * pair_lanes, count = matrix.columns - column;
      Pairs* strip = strips + (s - range.begin) * strip_size;
      for (std::int64_t r = top; r < lesser(top + band, matrix.rows); r += 2) {
        load_pairs(strip[r / 2], &cells(r, column), count, &cells(r + 1, column),
                   r + 1 < matrix.rows ? count : 0);
        __builtin_prefetch(&cells(r + band, column));
        __builtin_prefetch(&cells(r + band + 1, column));
      }
    }
  }
}

class PairProduct {
 public:
  PairProduct(const Product& product, DeviceBuffer<std::byte>& scratch) : product_(product) {
    const std::int64_t a_strips = product.a.transposed ? divide_up(product.c.rows, pair_lanes) : 0;
    scratch.reset((a_strips + threads_ * block_strips_) * strip_size_ * sizeof(Pairs));
    packed_a_ = reinterpret_cast<Pairs*>(scratch.data());
    blocks_of_b_ = packed_a_ + a_strips * strip_size_;
  }

  void run() const {
#pragma omp parallel num_threads(threads_)
    {
      if (product_.a.transposed) {
        const Range share = thread_share(divide_up(product_.c.rows, pair_lanes));
        with_bf16_pairs([&] {
          pack_columns(packed_a_ + share.begin * strip_size_, strip_size_, product_.a, share);
        });
#pragma omp barrier
      }
      with_element(product_.c.precision, [&]<class T>(T) {
        product_.a.transposed ? run_share<T, true>() : run_share<T, false>();
      });
    }
  }

 private:
  /// Threads share the tiles evenly, block after block, so that few pack the same block.
  template <class T, bool IsPacked>
  void run_share() const {
    const std::int64_t bands = divide_up(product_.c.rows, product_rows);
    const Range share = thread_share(strips_ * bands);
    Pairs* block = blocks_of_b_ + omp_get_thread_num() * block_strips_ * strip_size_;
    for (std::int64_t first = 0; first < strips_; first += block_strips_) {
      const std::int64_t count = lesser(block_strips_, strips_ - first);
      const auto band_at = [&](std::int64_t place) {
        return std::clamp<std::int64_t>((place - first * bands) / count, 0, bands);
      };
      const Range own{band_at(share.begin), band_at(share.end)};
      if (own.begin == own.end) continue;
      with_bf16_pairs([&] { pack_b(block, {first, first + count}); });
      for (std::int64_t band = own.begin; band < own.end; ++band) {
        with_bf16_pairs([&] {
          const PairProduct local = *this;
          local.cover<T, IsPacked, product_strips>(band * product_rows, block, first,
                                                   first + count);
        });
      }
    }
  }

  void pack_b(Pairs* block, Range strips) const {
    if (!product_.b.transposed) return pack_columns(block, strip_size_, product_.b, strips);
    for (std::int64_t s = strips.begin; s < strips.end; ++s)
      pack_rows(block + (s - strips.begin) * strip_size_, product_.b, s * pair_lanes);
  }

  template <class T, bool IsPacked, int Strips>
  void cover(std::int64_t row, const Pairs* b, std::int64_t strip, std::int64_t end) const {
    for (; strip + Strips <= end; strip += Strips, b += Strips * strip_size_)
      tile<T, IsPacked, Strips>(row, static_cast<int>(strip) * pair_lanes, b);
    if constexpr (Strips > 1) cover<T, IsPacked, Strips - 1>(row, b, strip, end);
  }

  template <class T, bool IsPacked, int Strips>
  void tile(std::int64_t row, int column, const Pairs* b) const {
    const Target& c = product_.c;
    const Bf16* a[product_rows];
    const auto* strip_of_a = reinterpret_cast<const Bf16*>(packed_a_ + row / 16 * strip_size_);
#pragma GCC unroll 8
    for (int i = 0; i < product_rows; ++i) {
      const std::int64_t r = lesser(row + i, c.rows - 1);
      a[i] = IsPacked ? strip_of_a + 2 * (row % pair_lanes + i) : Cells<Bf16>(product_.a).row(r);
      for (int at = 0; at < Strips * pair_lanes + 64 / int{sizeof(T)} - 1; at += 64 / sizeof(T))
        __builtin_prefetch(&Cells<T>(c)(r, column + at), 1, 2);
    }

    Pairs sums[product_rows][Strips] = {};
    const auto add = [&](std::int64_t pair, const auto& factor_of) {
      Pairs right[Strips];
#pragma GCC unroll 3
      for (int s = 0; s < Strips; ++s) right[s] = b[s * strip_size_ + pair];
#pragma GCC unroll 24
      for (int n = 0; n < product_rows * Strips; ++n)
        add_pair_dots(sums[n / Strips][n % Strips], right[n % Strips], factor_of(n / Strips));
    };
    constexpr int step = IsPacked ? 2 * pair_lanes : 2;
    const std::int64_t pairs = (depth_ + IsPacked) / 2;
    for (std::int64_t pair = 0; pair < pairs; ++pair)
      add(pair, [&](int i) { return a[i] + pair * step; });
    if (!IsPacked && depth_ % 2 == 1) {
      // What follows a row may be NaN, or no memory at all.
      Bf16 last[product_rows][2] = {};
#pragma GCC unroll 8
      for (int i = 0; i < product_rows; ++i) last[i][0] = a[i][depth_ - 1];
      add(pairs, [&](int i) { return last[i]; });
    }

#pragma GCC unroll 3
    for (int s = 0; s < Strips; ++s) {
      const int first = column + s * pair_lanes, count = c.columns - first;
      Pairs bias = {};
      if (product_.bias) load_some(bias, product_.bias + first, count);
#pragma GCC unroll 8
      for (int i = 0; i < product_rows; ++i) {
        if (row + i >= c.rows) break;
        T* out = &Cells<T>(c)(row + i, first);
        Pairs sum = sums[i][s] + bias;
        if (c.accumulate) {
          Pairs old;
          load_some(old, out, count);
          sum += old;
        }
        if (product_.relu) sum = sum > 0 ? sum : 0;
        store_some(out, sum, count);
      }
    }
  }

  Product product_;
  std::int64_t depth_ = product_.depth();
  /// In registers. The odd one keeps the strips off each other's cache sets.
  std::int64_t strip_size_ = round_up(divide_up(depth_, 2), pair_lanes) + 1;
  std::int64_t strips_ = divide_up(product_.c.columns, pair_lanes);
  std::int64_t block_strips_ = lesser(
      strips_,
      product_strips* std::max<std::int64_t>(1, block_bytes / (strip_size_ * panel_columns * 4)));
  int threads_ = omp_get_max_threads();
  Pairs* packed_a_;
  Pairs* blocks_of_b_;
};

Operand part_of_depth(const Operand& operand, bool runs_down, std::int64_t first,
                      std::int64_t count) {
  return {runs_down ? operand.band(first, count) : operand.slice(first, count), operand.transposed};
}

}  // namespace

void multiply_pairs(const Product& product, DeviceBuffer<std::byte>& scratch) {
  const std::int64_t depth = product.depth();
  const bool may_slice = product.c.precision == Precision::fp32 && !product.bias && !product.relu;
  const std::int64_t slice = may_slice ? slice_depth : depth;
  for (std::int64_t first = 0; first < depth; first += slice) {
    const std::int64_t count = lesser(slice, depth - first);
    Product part = product;
    part.a = part_of_depth(product.a, product.a.transposed, first, count);
    part.b = part_of_depth(product.b, !product.b.transposed, first, count);
    part.c.accumulate |= first > 0;
    PairProduct(part, scratch).run();
  }
}
#endif

}  // namespace sparsedist::cpu
