#include "lib/kernels/reductions.hpp"

#include "lib/kernels/launch.hpp"

namespace sparsedist {
namespace kernels {

constexpr int band_height = 32;

/// Sums term(r, c) over each band of rows. A GPU's thread walks down a column, beside its
/// neighbours; a CPU's walks along the rows.
template <class Term>
struct BandSums {
  Term term;
  float* sums;
  std::int64_t rows;
  int columns;

  KOKKOS_FUNCTION void operator()(std::int64_t band, int c) const {
    float sum = 0;
    const std::int64_t end = lesser(rows, (band + 1) * band_height);
    for (std::int64_t r = band * band_height; r < end; ++r) sum += term(r, c);
    sums[band * columns + c] = sum;
  }

  void along_rows(std::int64_t band) const {
    cpu::vectorized([&](auto) {
      const BandSums local = *this;
      float* sum = local.sums + band * local.columns;
      for (int c = 0; c < local.columns; ++c) sum[c] = 0;
      const std::int64_t end = lesser(rows, (band + 1) * band_height);
      for (std::int64_t r = band * band_height; r < end; ++r) {
#pragma GCC ivdep
        for (int c = 0; c < local.columns; ++c) sum[c] += local.term(r, c);
      }
    });
  }
};

constexpr std::int64_t bands_in(std::int64_t rows) {
  return (rows + band_height - 1) / band_height;
}

template <class Term>
void sum_bands(Stream stream, float* sums, std::int64_t rows, int columns, const Term& term) {
  const BandSums<Term> bands{term, sums, rows, columns};
  if constexpr (space_is_host) {
    if (kernel_set() != KernelSet::portable) {
      return for_each(stream, "sum_bands", bands_in(rows),
                      [&](std::int64_t band) { bands.along_rows(band); });
    }
  }
  for_each_cell(stream, "sum_bands", bands_in(rows), columns, bands);
}

/// Sums bands of rows, then bands of those sums, until one row is left.
template <class Term>
void sum_rows(Stream stream, float* sums, std::int64_t rows, int columns, Scratch& scratch,
              const Term& term) {
  scratch.reset(2 * bands_in(rows) * columns);
  float* level = bands_in(rows) == 1 ? sums : scratch.data();
  sum_bands(stream, level, rows, columns, term);
  for (rows = bands_in(rows); rows > 1; rows = bands_in(rows)) {
    float* next = bands_in(rows) == 1 ? sums : level + rows * columns;
    sum_bands(stream, next, rows, columns, Cells<float>({level, rows, columns, columns}));
    level = next;
  }
}

template <class T>
void mask_and_sum_columns(Stream stream, float* sums, const Matrix& gradient, Cells<T> y,
                          Scratch& scratch) {
  const Cells<T> dy(gradient);
  sum_rows(
      stream, sums, gradient.rows, gradient.columns, scratch, KOKKOS_LAMBDA(std::int64_t r, int c) {
        const float unmasked = dy(r, c);
        const float masked = y(r, c) > 0 ? unmasked : 0;
        dy(r, c) = masked;
        return masked;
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
  with_element(x.precision, [&]<class T>(T) {
    kernels::sum_rows(stream, sums, x.rows, x.columns, scratch, Cells<T>(x));
  });
}

void mask_and_sum_columns(Stream stream, float* sums, const Matrix& dy, const Matrix& y,
                          Scratch& scratch) {
  with_element(dy.precision, [&]<class T>(T) {
    kernels::mask_and_sum_columns(stream, sums, dy, Cells<T>(y), scratch);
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
