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

struct RowMoments {
  float mean;
  float inverse_deviation;

  template <class T>
  KOKKOS_FUNCTION RowMoments(const Lanes& lanes, const T* x, int width) {
    const float centre = lanes.sum(width, [&](int c) -> float { return x[c]; }) / width;
    const float squares =
        lanes.sum(width, [&](int c) { return (x[c] - centre) * (x[c] - centre); });
    mean = centre;
    inverse_deviation = 1 / sqrtf(squares / width + LayerNorm::epsilon);
  }

  KOKKOS_FUNCTION float normalise(float x) const { return (x - mean) * inverse_deviation; }
};

template <class T>
void layer_norm(Stream stream, LayerNorm norm, const Matrix& out, Cells<T> x) {
  const Cells<T> y(out);
  const int width = out.columns;
  for_each_row(
      stream, "layer_norm", out.rows, width, KOKKOS_LAMBDA(const Lanes& lanes, std::int64_t r) {
        const RowMoments moments(lanes, x.row(r), width);
        lanes.each(width, [&](int c) {
          y(r, c) = moments.normalise(x(r, c)) * norm.gain[c] + norm.bias[c];
        });
      });
}

/// Leaves in dy each sample's share of the gain's gradient.
template <class T>
void layer_norm_backward(Stream stream, LayerNorm norm, const Target& target,
                         const Matrix& gradient, Cells<T> x) {
  const Cells<T> dy(gradient);
  const int width = gradient.columns;
  for_each_row(
      stream, "layer_norm_backward", gradient.rows, width,
      KOKKOS_LAMBDA(const Lanes& lanes, std::int64_t r) {
        const RowMoments moments(lanes, x.row(r), width);
        const auto unit = [&](int c) { return moments.normalise(x(r, c)); };
        const auto scaled = [&](int c) { return dy(r, c) * norm.gain[c]; };
        const float shift = lanes.sum(width, scaled) / width;
        const float stretch = lanes.sum(width, [&](int c) { return scaled(c) * unit(c); }) / width;
        lanes.each(width, [&](int c) {
          if (target.data) {
            T& dx = Cells<T>(target)(r, c);
            const float value = (scaled(c) - shift - unit(c) * stretch) * moments.inverse_deviation;
            dx = target.accumulate ? dx + value : value;
          }
          dy(r, c) = dy(r, c) * unit(c);
        });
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

void layer_norm(Stream stream, LayerNorm norm, const Matrix& y, const Matrix& x) {
  with_element(x.precision, [&]<class T>(T) { kernels::layer_norm(stream, norm, y, Cells<T>(x)); });
}

void layer_norm_backward(Stream stream, LayerNorm norm, const Target& dx, float* gain_gradient,
                         const Matrix& dy, const Matrix& x, Scratch& scratch) {
  with_element(x.precision, [&]<class T>(T) {
    kernels::layer_norm_backward(stream, norm, dx, dy, Cells<T>(x));
  });
  sum_columns(stream, gain_gradient, dy, scratch);
}

}  // namespace sparsedist
