#pragma once

#include <cuda_runtime_api.h>

#include "mpi/device.hpp"
#include "mpi/error.hpp"

namespace sparsedist {

inline void check_cuda(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // or it would stay, and be blamed on a later launch
  throw Error("CUDA cannot {}: {}", action, cudaGetErrorString(status));
}

inline cudaStream_t native(Stream stream) { return static_cast<cudaStream_t>(stream.handle); }

/// Makes this the device of the calling thread, and of any thread that later allocates.
void use_device(int ordinal);

}  // namespace sparsedist
