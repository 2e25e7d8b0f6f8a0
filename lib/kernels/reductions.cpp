#include "lib/kernels/reductions.hpp"

#include "lib/kernels/band_sums.hpp"

namespace sparsedist {
namespace kernels {

template <class E>
void mask_and_sum_columns(Stream stream, float* sums, const Matrix& gradient, Cells<E> y,
                          Scratch& scratch) {
  const Cells<E> dy(gradient);
  sum_rows<E>(
      stream, "mask_and_sum_columns", sums, gradient.rows, gradient.columns, scratch,
      KOKKOS_LAMBDA(std::int64_t r, int c) {
        const auto mask = [](float value, float output) { return output > 0 ? value : 0; };
        const Wide<E> masked = numberwise(mask, dy(r, c), y(r, c));
        dy(r, c) = masked;
        return masked;
      });
}

/// A target, with no branch on whether it accumulates. If it does not, its old cells may hold
/// anything, so it reads a stand-in that is being read anyway, and weighs that by zero.
template <class E>
class Sink {
 public:
  Sink(const Target& target, const Matrix& stand_in)
      : out_(target), old_(target.accumulate ? target : stand_in), kept_(target.accumulate) {}

  KOKKOS_FUNCTION void put(std::int64_t r, int c, Wide<E> value) const {
    out_(r, c) = old_(r, c) * kept_ + value;
  }

 private:
  Cells<E> out_, old_;
  float kept_;
};

template <class E>
void cross_backward(Stream stream, const CrossGradients& to, const Matrix& gradient, Cells<E> x0,
                    Cells<E> wide, Scratch& scratch) {
  const Cells<E> dy(gradient), dwide(to.wide);
  const Sink<E> dx0(to.x0, gradient), dx(to.x, gradient);
  sum_rows<E>(
      stream, "cross_backward", to.bias, gradient.rows, gradient.columns, scratch,
      KOKKOS_LAMBDA(std::int64_t r, int c) {
        const Wide<E> slope = dy(r, c);
        const Wide<E> to_wide = slope * x0(r, c);
        dx0.put(r, c, slope * wide(r, c));
        dx.put(r, c, slope);
        dwide(r, c) = to_wide;
        return to_wide;
      });
}

}  // namespace kernels

void sum_columns(Stream stream, float* sums, const Matrix& x, Scratch& scratch) {
  with_cell(x.precision, RowShapes(x), [&]<class E>(E) {
    kernels::sum_rows<E>(stream, "sum_bands", sums, x.rows, x.columns, scratch, Cells<E>(x));
  });
}

void mask_and_sum_columns(Stream stream, float* sums, const Matrix& dy, const Matrix& y,
                          Scratch& scratch) {
  with_cell(dy.precision, RowShapes(dy, y), [&]<class E>(E) {
    kernels::mask_and_sum_columns(stream, sums, dy, Cells<E>(y), scratch);
  });
}

void cross_backward(Stream stream, const CrossGradients& to, const Matrix& dy, const Matrix& x0,
                    const Matrix& wide, Scratch& scratch) {
  with_cell(dy.precision, RowShapes(to.x0, to.wide, to.x, dy, x0, wide), [&]<class E>(E) {
    kernels::cross_backward(stream, to, dy, Cells<E>(x0), Cells<E>(wide), scratch);
  });
}

}  // namespace sparsedist
