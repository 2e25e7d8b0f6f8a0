#pragma once

#include <cuda_runtime_api.h>

#include "mpi/error.hpp"

namespace sparsedist {

inline void check_cuda(cudaError_t status, const char* action) {
  if (status != cudaSuccess) throw Error("CUDA cannot {}: {}", action, cudaGetErrorString(status));
}

/// Makes this the device of the calling thread, and of any thread that later allocates.
void use_device(int ordinal);

}  // namespace sparsedist
