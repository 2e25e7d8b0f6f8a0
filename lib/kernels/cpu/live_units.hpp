#pragma once

// Early in training, a ReLU layer often has many units that no sample of a batch turns on. Their
// columns of its output and of its gradient are zero, so products can leave them out.

#include "lib/kernels/matmul.hpp"
#include "mpi/buffer.hpp"

namespace sparsedist::cpu {

class LiveUnits {
 public:
  /// Looks for columns of zeros. True if leaving them out pays, in products with `width` other
  /// columns; only then do the other methods apply, and they refer to this matrix.
  bool find(const Matrix& units, int width);

  /// Runs a product whose `a` is that matrix, or its transpose.
  void multiply(Multiplier& multiplier, const Product& product);

 private:
  DeviceBuffer<std::uint32_t> marks_;
  DeviceBuffer<std::int32_t> kept_;  ///< ascending; some dead ones too, so that shapes repeat
  DeviceBuffer<std::byte> narrow_memory_, other_memory_;
  Matrix narrow_;
};

}  // namespace sparsedist::cpu
