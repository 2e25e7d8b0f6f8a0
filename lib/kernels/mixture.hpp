#pragma once

// y = the sum of softmax(gates)[e] * x_e, where a row of x holds the experts side by side.

#include "lib/kernels/matrix.hpp"
#include "mpi/device.hpp"

namespace sparsedist {

void mix(Stream stream, const Matrix& y, const Matrix& x, const Matrix& gates);

/// Either target may be empty.
void mix_backward(Stream stream, const Target& dx, const Target& dgates, const Matrix& dy,
                  const Matrix& x, const Matrix& gates);

}  // namespace sparsedist
