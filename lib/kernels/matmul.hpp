#pragma once

#include <memory>
#include <string>
#include <utility>

#include "lib/kernels/matrix.hpp"
#include "mpi/device.hpp"

namespace sparsedist {

struct Operand : Matrix {
  bool transposed = false;
};

inline Operand transposed(const Matrix& matrix) { return {matrix, true}; }

/// c = relu(a b + bias), or c += a b. Sums are in fp32.
/// a and b have one precision; c has that one or fp32. No dimension is zero.
struct Product {
  Operand a;
  Operand b;
  Target c;
  const float* bias = nullptr;  ///< one for each column of c
  bool relu = false;
  const Bf16* rounded_bias = nullptr;  ///< the same in bf16, which must come too if c is bf16

  std::int64_t depth() const { return a.transposed ? a.rows : a.columns; }
};

/// Matrix products through oneDNN or cuBLASLt. Keeps a plan for each shape that it meets, and one
/// workspace, so its products must not overlap in time.
class Multiplier {
 public:
  Multiplier();
  ~Multiplier();

  void multiply(Stream stream, const Product& product);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// The library's name and version.
std::pair<std::string, std::string> matmul_library_version();

/// 30401 as "3.4.1".
inline std::string dotted_version(int version) {
  return std::to_string(version / 10000) + '.' + std::to_string(version / 100 % 100) + '.' +
         std::to_string(version % 100);
}

}  // namespace sparsedist
