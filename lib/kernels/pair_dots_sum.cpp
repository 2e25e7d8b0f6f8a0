#include "lib/kernels/interaction.hpp"

#include "lib/kernels/launch.hpp"

namespace sparsedist {
namespace kernels {

template <class T>
void pair_dots_sum(Stream stream, const Matrix& out, Cells<T> x, int count, int dim) {
  const Cells<T> y(out);
  for_each_row(
      stream, "pair_dots_sum", out.rows, dim, KOKKOS_LAMBDA(const Lanes& lanes, std::int64_t r) {
        const float total = lanes.sum(dim, [&](int d) {
          // A running sum avoids the cancellation in the usual (sum^2 - sum of squares) / 2.
          float earlier = 0;
          float pairs = 0;
          for (int i = 0; i < count; ++i) {
            pairs += earlier * x(r, i * dim + d);
            earlier += x(r, i * dim + d);
          }
          return pairs;
        });
        lanes.each(1, [&](int) { y(r, 0) = total; });
      });
}

template <class T>
void pair_dots_sum_backward(Stream stream, const Target& target, Cells<T> dy, Cells<T> x, int dim) {
  const Cells<T> dx(target);
  const int count = target.columns / dim;
  const bool accumulate = target.accumulate;
  for_each_cell(
      stream, "pair_dots_sum_backward", target.rows, dim, KOKKOS_LAMBDA(std::int64_t r, int d) {
        float all = 0;
        for (int i = 0; i < count; ++i) all += x(r, i * dim + d);
        for (int c = d; c < count * dim; c += dim) {
          const float value = dy(r, 0) * (all - x(r, c));
          dx(r, c) = accumulate ? dx(r, c) + value : value;
        }
      });
}

}  // namespace kernels

void pair_dots_sum(Stream stream, const Matrix& y, const Matrix& x, int dim) {
  with_element(x.precision, [&]<class T>(T) {
    kernels::pair_dots_sum(stream, y, Cells<T>(x), x.columns / dim, dim);
  });
}

void pair_dots_sum_backward(Stream stream, const Target& dx, const Matrix& dy, const Matrix& x,
                            int dim) {
  with_element(x.precision, [&]<class T>(T) {
    kernels::pair_dots_sum_backward(stream, dx, Cells<T>(dy), Cells<T>(x), dim);
  });
}

}  // namespace sparsedist
