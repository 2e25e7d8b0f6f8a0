#include "lib/kernels/batch_norm.hpp"

#include "lib/kernels/band_sums.hpp"

namespace sparsedist {
namespace kernels {

/// The statistics that normalise: the batch's in training, and otherwise the running ones.
struct ColumnMoments {
  explicit ColumnMoments(const BatchNorm& norm)
      : mean(norm.batch ? norm.batch : norm.running_mean),
        variance(norm.batch ? norm.batch + BatchNorm::aligned(norm.width) : norm.running_variance) {
  }

  KOKKOS_FUNCTION float inverse_deviation(int c) const {
    return 1 / sqrtf(variance[c] + BatchNorm::epsilon);
  }
  KOKKOS_FUNCTION float unit(float x, int c) const { return (x - mean[c]) * inverse_deviation(c); }

  const float *mean, *variance;
};

template <class T>
void offer_moments(Stream stream, float* slot, const Matrix& x, Scratch& scratch) {
  const Cells<T> cells(x);
  const auto count = static_cast<float>(x.rows);
  const int padded = BatchNorm::aligned(x.columns);
  sum_columns(stream, slot, x, scratch);
  sum_rows<float>(
      stream, "squared_deviations", slot + padded, x.rows, x.columns, scratch,
      KOKKOS_LAMBDA(std::int64_t r, int c) {
        const float deviation = cells(r, c) - slot[c] / count;
        return deviation * deviation;
      });
  for_each(
      stream, "offer_count", 1, KOKKOS_LAMBDA(std::int64_t) { slot[2 * padded] = count; });
}

template <class T>
void batch_norm(Stream stream, BatchNorm norm, const Matrix& out, Cells<T> x) {
  const ColumnMoments moments(norm);
  const Cells<T> y(out);
  for_each_cell(
      stream, "batch_norm", out.rows, out.columns, KOKKOS_LAMBDA(std::int64_t r, int c) {
        y(r, c) = moments.unit(x(r, c), c) * norm.gain[c] + norm.bias[c];
      });
}

template <class T>
void sum_gain_slopes(Stream stream, BatchNorm norm, const Matrix& gradient, Cells<T> x,
                     Scratch& scratch) {
  const ColumnMoments moments(norm);
  const Cells<T> dy(gradient);
  sum_rows<float>(
      stream, "gain_slopes", norm.shared + BatchNorm::aligned(norm.width), gradient.rows,
      norm.width, scratch,
      KOKKOS_LAMBDA(std::int64_t r, int c) { return dy(r, c) * moments.unit(x(r, c), c); });
}

template <class T>
void batch_norm_backward(Stream stream, BatchNorm norm, const Target& dx, Cells<T> dy, Cells<T> x) {
  const ColumnMoments moments(norm);
  const int padded = BatchNorm::aligned(norm.width);
  store<T>(
      stream, "batch_norm_backward", dx, KOKKOS_LAMBDA(std::int64_t r, int c) {
        const float shared = norm.shared[c] + moments.unit(x(r, c), c) * norm.shared[padded + c];
        return (dy(r, c) - shared / norm.batch[2 * padded]) * norm.gain[c] *
               moments.inverse_deviation(c);
      });
}

}  // namespace kernels

void offer_moments(Stream stream, const BatchNorm& norm, int rank, const Matrix& x,
                   Scratch& scratch) {
  float* slot = norm.shared + rank * BatchNorm::slot_floats(norm.width);
  with_element(x.precision,
               [&]<class T>(T) { kernels::offer_moments<T>(stream, slot, x, scratch); });
}

void merge_moments(Stream stream, const BatchNorm& norm, int ranks) {
  const int padded = BatchNorm::aligned(norm.width), stride = BatchNorm::slot_floats(norm.width);
  for_each(
      stream, "merge_moments", norm.width, KOKKOS_LAMBDA(std::int64_t c) {
        double count = 0, mean = 0, squares = 0;
        for (const float* slot = norm.shared; slot < norm.shared + ranks * stride; slot += stride) {
          const double more = slot[2 * padded];
          if (more == 0) continue;
          const double difference = slot[c] / more - mean, share = more / (count + more);
          squares += slot[padded + c] + difference * difference * count * share;
          mean += difference * share;
          count += more;
        }
        norm.batch[c] = static_cast<float>(mean);
        norm.batch[padded + c] = static_cast<float>(squares / count);
        if (c == 0) norm.batch[2 * padded] = static_cast<float>(count);
        if (count < 2) return;
        float &running_mean = norm.running_mean[c], &variance = norm.running_variance[c];
        running_mean += BatchNorm::momentum * static_cast<float>(mean - running_mean);
        variance += BatchNorm::momentum * static_cast<float>(squares / (count - 1) - variance);
      });
}

void batch_norm(Stream stream, const BatchNorm& norm, const Matrix& y, const Matrix& x) {
  with_element(x.precision, [&]<class T>(T) { kernels::batch_norm(stream, norm, y, Cells<T>(x)); });
}

void offer_slopes(Stream stream, const BatchNorm& norm, const Matrix& dy, const Matrix& x,
                  Scratch& scratch) {
  sum_columns(stream, norm.shared, dy, scratch);
  with_element(x.precision, [&]<class T>(T) {
    kernels::sum_gain_slopes(stream, norm, dy, Cells<T>(x), scratch);
  });
}

void batch_norm_backward(Stream stream, const BatchNorm& norm, const Target& dx, const Matrix& dy,
                         const Matrix& x) {
  with_element(x.precision, [&]<class T>(T) {
    kernels::batch_norm_backward(stream, norm, dx, Cells<T>(dy), Cells<T>(x));
  });
}

}  // namespace sparsedist
