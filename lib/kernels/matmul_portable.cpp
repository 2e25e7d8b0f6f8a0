#include "lib/kernels/matmul_portable.hpp"

#include "lib/kernels/band_sums.hpp"

namespace sparsedist {
namespace kernels {

/// An operand, after any transposition.
template <class T>
struct Strided {
  const T* data;
  std::int64_t row_step, column_step;

  explicit Strided(const Operand& operand)
      : data(static_cast<const T*>(operand.data)),
        row_step(operand.transposed ? 1 : operand.stride),
        column_step(operand.transposed ? operand.stride : 1) {}

  KOKKOS_FUNCTION float operator()(std::int64_t r, std::int64_t c) const {
    return data[r * row_step + c * column_step];
  }
};

/// Each cell of the result gets lanes enough for its sum.
template <class T, class Out>
void multiply_by_cells(Stream stream, const Product& product) {
  const Strided<T> a(product.a), b(product.b);
  const Cells<Out> out(product.c);
  const int columns = product.c.columns;
  const auto depth = static_cast<int>(product.depth());
  const float* bias = product.bias;
  const bool relu = product.relu, accumulate = product.c.accumulate;
  for_each_row(
      stream, "multiply_by_cells", product.c.rows * columns, depth,
      KOKKOS_LAMBDA(const Lanes& lanes, std::int64_t i) {
        const std::int64_t r = i / columns;
        const auto c = static_cast<int>(i % columns);
        const float dot = lanes.sum(depth, [&](int k) { return a(r, k) * b(k, c); });
        lanes.each(1, [&](int) {
          const float sum = dot + (bias ? bias[c] : 0) + (accumulate ? float{out(r, c)} : 0);
          out(r, c) = relu && sum < 0 ? 0 : sum;
        });
      });
}

template <class T>
void sum_weighted_rows(Stream stream, float* sums, const Matrix& rows, Cells<T> weights,
                       Scratch& scratch) {
  const Cells<T> x(rows);
  sum_rows<T>(
      stream, "sum_weighted_rows", sums, rows.rows, rows.columns, scratch,
      KOKKOS_LAMBDA(std::int64_t r, int c) { return x(r, c) * weights(r, 0); });
}

}  // namespace kernels

void multiply_portably(Stream stream, const Product& product, Scratch& scratch) {
  const Operand &a = product.a, &b = product.b;
  const Target& c = product.c;
  // The gradient of a weight with one row or column has few cells, and each sums the whole batch.
  const bool is_weight_gradient = a.transposed && !b.transposed && !product.bias && !product.relu &&
                                  !c.accumulate && c.precision == Precision::fp32;
  const bool is_one_row = c.rows == 1;
  with_element(a.precision, [&]<class T>(T) {
    if (is_weight_gradient && (is_one_row || (c.columns == 1 && c.stride == 1))) {
      kernels::sum_weighted_rows(stream, static_cast<float*>(c.data), is_one_row ? b : a,
                                 Cells<T>(is_one_row ? a : b), scratch);
    } else if (c.precision == Precision::fp32) {
      kernels::multiply_by_cells<T, float>(stream, product);
    } else {
      kernels::multiply_by_cells<T, T>(stream, product);
    }
  });
}

}  // namespace sparsedist
