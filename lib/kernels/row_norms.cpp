#include "lib/kernels/row_norms.hpp"

#include "lib/kernels/simd_rows.hpp"

namespace sparsedist {
namespace kernels {

struct RowMoments {
  float mean;
  float inverse_deviation;

  template <class AnyLanes, class T>
  KOKKOS_FUNCTION RowMoments(const AnyLanes& lanes, const T* x, int width, float epsilon) {
    const float centre = lanes.sum(width, [&](int c) -> float { return x[c]; }) / width;
    const float squares =
        lanes.sum(width, [&](int c) { return (x[c] - centre) * (x[c] - centre); });
    mean = centre;
    inverse_deviation = 1 / sqrtf(squares / width + epsilon);
  }

  KOKKOS_FUNCTION float normalise(float x) const { return (x - mean) * inverse_deviation; }
};

template <class T>
struct LayerNormRow {
  LayerNorm norm;
  Matrix out;
  Cells<T> in;

  template <class AnyLanes>
  KOKKOS_FUNCTION void operator()(const AnyLanes& lanes, std::int64_t r) const {
    const T* x = in.row(r);
    T* y = Cells<T>(out).row(r);
    const RowMoments moments(lanes, x, out.columns, norm.epsilon);
    if (!norm.gain) return lanes.each(out.columns, [&](int c) { y[c] = moments.normalise(x[c]); });
    lanes.each(out.columns,
               [&](int c) { y[c] = moments.normalise(x[c]) * norm.gain[c] + norm.bias[c]; });
  }
};

template <class T>
struct LayerNormSlopes {
  LayerNorm norm;
  Target dx;
  Matrix gradient;
  Cells<T> in;

  template <class AnyLanes>
  KOKKOS_FUNCTION void operator()(const AnyLanes& lanes, std::int64_t r) const {
    const int width = gradient.columns;
    const T* x = in.row(r);
    T* dy = Cells<T>(gradient).row(r);
    const RowMoments moments(lanes, x, width, norm.epsilon);
    const auto unit = [&](int c) { return moments.normalise(x[c]); };
    const auto pass_back = [&](const auto& slope) {
      const float shift = lanes.sum(width, slope) / width;
      const float stretch = lanes.sum(width, [&](int c) { return slope(c) * unit(c); }) / width;
      put_row<T>(lanes, dx, r, [&](int c) {
        return (slope(c) - shift - unit(c) * stretch) * moments.inverse_deviation;
      });
    };
    if (!norm.gain) return pass_back([&](int c) -> float { return dy[c]; });
    if (dx.data) pass_back([&](int c) { return dy[c] * norm.gain[c]; });
    lanes.each(width, [&](int c) { dy[c] = dy[c] * unit(c); });
  }
};

constexpr float shortest_row = 1e-6F;

template <class AnyLanes, class T>
KOKKOS_INLINE_FUNCTION float length_of_row(const AnyLanes& lanes, const T* x, int width) {
  return sqrtf(lanes.sum(width, [&](int c) { return x[c] * x[c]; }));
}

template <class T>
struct UnitRow {
  Matrix out;
  Cells<T> in;

  template <class AnyLanes>
  KOKKOS_FUNCTION void operator()(const AnyLanes& lanes, std::int64_t r) const {
    const T* x = in.row(r);
    T* y = Cells<T>(out).row(r);
    const float length = length_of_row(lanes, x, out.columns);
    const float factor = 1 / (length < shortest_row ? shortest_row : length);
    lanes.each(out.columns, [&](int c) { y[c] = x[c] * factor; });
  }
};

/// A row too short to have a direction passes no gradient, which would be a million times dy.
template <class T>
struct UnitSlopes {
  Target dx;
  Cells<T> gradient, in;

  template <class AnyLanes>
  KOKKOS_FUNCTION void operator()(const AnyLanes& lanes, std::int64_t r) const {
    const T *x = in.row(r), *dy = gradient.row(r);
    const float length = length_of_row(lanes, x, dx.columns);
    const float factor = length < shortest_row ? 0 : 1 / length;
    const float along =
        lanes.sum(dx.columns, [&](int c) { return dy[c] * x[c]; }) * factor * factor;
    put_row<T>(lanes, dx, r, [&](int c) { return (dy[c] - x[c] * along) * factor; });
  }
};

}  // namespace kernels

void layer_norm(Stream stream, LayerNorm norm, const Matrix& y, const Matrix& x) {
  with_element(x.precision, [&]<class T>(T) {
    for_each_simd_row(stream, "layer_norm", x.rows, x.columns,
                      kernels::LayerNormRow<T>{norm, y, Cells<T>(x)});
  });
}

void layer_norm_backward(Stream stream, LayerNorm norm, const Target& dx, const Matrix& dy,
                         const Matrix& x) {
  with_element(x.precision, [&]<class T>(T) {
    for_each_simd_row(stream, "layer_norm_backward", x.rows, x.columns,
                      kernels::LayerNormSlopes<T>{norm, dx, dy, Cells<T>(x)});
  });
}

void unit_rows(Stream stream, const Matrix& y, const Matrix& x) {
  with_element(x.precision, [&]<class T>(T) {
    for_each_simd_row(stream, "unit_rows", x.rows, x.columns, kernels::UnitRow<T>{y, Cells<T>(x)});
  });
}

void unit_rows_backward(Stream stream, const Target& dx, const Matrix& dy, const Matrix& x) {
  with_element(x.precision, [&]<class T>(T) {
    for_each_simd_row(stream, "unit_rows_backward", x.rows, x.columns,
                      kernels::UnitSlopes<T>{dx, Cells<T>(dy), Cells<T>(x)});
  });
}

}  // namespace sparsedist
