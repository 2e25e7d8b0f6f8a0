#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "lib/kernels/pack.hpp"

namespace sparsedist {

/// Matrix libraries are fastest on rows that start at a multiple of 16 bytes, and so are packs.
inline constexpr int aligned_columns = 8;

constexpr int aligned_stride(int columns) {
  return columns == 1 ? 1 : round_up(columns, aligned_columns);
}

/// A view of a row-major matrix in device memory.
struct Matrix {
  void* data = nullptr;
  std::int64_t rows = 0;
  int columns = 0;
  std::int64_t stride = 0;  ///< elements from one row to the next; 0 repeats one row
  Precision precision = Precision::fp32;

  Matrix slice(int first_column, int count) const {
    return {static_cast<std::byte*>(data) + first_column * element_bytes(precision), rows, count,
            stride, precision};
  }
  Matrix band(std::int64_t first_row, std::int64_t count) const {
    return {static_cast<std::byte*>(data) + first_row * stride * element_bytes(precision), count,
            columns, stride, precision};
  }
};

/// Where a result goes. A gradient accumulates when its value has several consumers.
struct Target : Matrix {
  bool accumulate = false;

  Target slice(int first_column, int count) const {
    return {Matrix::slice(first_column, count), accumulate};
  }
};

/// What decides how one launch divides some rows among its threads.
class RowShapes {
 public:
  RowShapes() = default;
  template <class... Rows>
  explicit RowShapes(const Rows&... rows) {
    (add(rows), ...);
  }

  /// Rows that lie end to end, from an aligned start.
  void add(int columns) {
    widest_ = std::max(widest_, columns);
    offsets_ |= columns;
  }
  void add(const Matrix& matrix) {
    add(matrix.columns);
    add_placement(matrix);
  }
  /// Where its rows start, but not their width.
  void add_placement(const Matrix& matrix) {
    offsets_ |= reinterpret_cast<std::uintptr_t>(matrix.data) / element_bytes(matrix.precision) |
                matrix.stride;
  }
  void add(const RowShapes& others) {
    widest_ = std::max(widest_, others.widest_);
    offsets_ |= others.offsets_;
  }

  int widest() const { return widest_; }
  /// `numbers` is a power of two.
  bool fit_packs_of(int numbers) const { return offsets_ % numbers == 0; }

 private:
  int widest_ = 1;
  std::uint64_t offsets_ = 0;  ///< every width and start, in elements, ORed
};

/// A matrix as a kernel sees it, once its type of cell is known. Columns count cells.
template <class T>
class Cells {
 public:
  SPARSEDIST_INLINE explicit Cells(const Matrix& matrix)
      : data_(static_cast<T*>(matrix.data)), stride_(matrix.stride / numbers_in<T>) {}

  SPARSEDIST_INLINE T* row(std::int64_t r) const { return data_ + r * stride_; }
  SPARSEDIST_INLINE T& operator()(std::int64_t r, int c) const { return row(r)[c]; }

 private:
  T* data_;
  std::int64_t stride_;
};

/// For a kernel that reads too few cells to be compiled for each precision.
SPARSEDIST_INLINE float number_at(const Matrix& matrix, std::int64_t r, int c) {
  if (matrix.precision == Precision::fp32) return Cells<float>(matrix)(r, c);
  return Cells<Bf16>(matrix)(r, c);
}

}  // namespace sparsedist
