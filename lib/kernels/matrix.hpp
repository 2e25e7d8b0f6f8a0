#pragma once

#include <cstddef>
#include <cstdint>

#include "lib/kernels/element.hpp"

namespace sparsedist {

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
};

/// Where a result goes. A gradient accumulates when its value has several consumers.
struct Target : Matrix {
  bool accumulate = false;

  Target slice(int first_column, int count) const {
    return {Matrix::slice(first_column, count), accumulate};
  }
};

/// A matrix as a kernel sees it, once its element type is known.
template <class T>
class Cells {
 public:
  SPARSEDIST_INLINE explicit Cells(const Matrix& matrix)
      : data_(static_cast<T*>(matrix.data)), stride_(matrix.stride) {}

  SPARSEDIST_INLINE T* row(std::int64_t r) const { return data_ + r * stride_; }
  SPARSEDIST_INLINE T& operator()(std::int64_t r, int c) const { return row(r)[c]; }

 private:
  T* data_;
  std::int64_t stride_;
};

}  // namespace sparsedist
