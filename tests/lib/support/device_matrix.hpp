#pragma once

#include <cmath>
#include <random>
#include <vector>

#include "lib/kernels/matrix.hpp"
#include "lib/kernels/upload.hpp"

namespace sparsedist::testing {

/// A matrix on the host, in float64.
struct Numbers {
  Numbers(std::int64_t row_count, int column_count)
      : rows(row_count), columns(column_count), cells(rows * columns) {}

  /// On [-1, 1], and exact in bf16.
  static Numbers drawn(std::int64_t rows, int columns, std::mt19937& random) {
    Numbers numbers(rows, columns);
    for (double& cell : numbers.cells) cell = static_cast<double>(random() % 257) / 128 - 1;
    return numbers;
  }

  double* operator[](std::int64_t r) { return cells.data() + r * columns; }
  const double* operator[](std::int64_t r) const { return cells.data() + r * columns; }

  std::int64_t rows;
  int columns;
  std::vector<double> cells;
};

/// A copy on the device, with `margin` NaNs before each row.
class DeviceMatrix {
 public:
  explicit DeviceMatrix(const Numbers& numbers, Precision precision = Precision::fp32,
                        int margin = 0) {
    const int stride = margin + numbers.columns;
    with_element(precision, [&]<class T>(T) {
      std::vector<T> cells(numbers.rows * stride + margin + 1, T{NAN});
      for (std::int64_t r = 0; r < numbers.rows; ++r)
        std::copy_n(numbers[r], numbers.columns, &cells[r * stride + margin]);
      const auto bytes = std::as_bytes(std::span(cells));
      memory_ = uploaded(std::vector(bytes.begin(), bytes.end()));
    });
    view = Matrix{memory_.data(), numbers.rows, stride, stride, precision}.slice(margin,
                                                                                 numbers.columns);
  }

  Numbers read() const {
    std::vector<std::byte> bytes = downloaded(memory_);
    Matrix copy = view;
    copy.data = bytes.data() + (static_cast<const std::byte*>(view.data) - memory_.data());
    Numbers numbers(view.rows, view.columns);
    for (std::int64_t r = 0; r < view.rows; ++r) {
      for (int c = 0; c < view.columns; ++c) numbers[r][c] = number_at(copy, r, c);
    }
    return numbers;
  }

  float* floats() const { return static_cast<float*>(view.data); }

  Matrix view;

 private:
  DeviceBuffer<std::byte> memory_;
};

}  // namespace sparsedist::testing
