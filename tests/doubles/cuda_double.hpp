#pragma once

// A test double of the CUDA runtime: no GPU is involved. It is as strict as the documentation
// allows. The host cannot touch device memory, and a stream does nothing until it is waited on.
//
// DOUBLE_GPUS lists the GPUs that each rank sees, a letter each, as in "ab,ab" (default: four).
// DOUBLE_EAGER=1 is for the whole program, whose kernels run on the host as they are called: work
// is then done when it is issued.

#include <cuda_runtime_api.h>

#include <cstddef>
#include <functional>
#include <string>

namespace sparsedist::doubles {

/// Advances its work, and tells whether that is done.
using Task = std::function<bool()>;

/// Returns a task that runs the stream up to and including the new one.
Task enqueue(cudaStream_t stream, Task task);

/// Where the contents of device memory really are, or null if this is not a range of it.
std::byte* device_contents(const void* address, std::size_t bytes);

/// Between these, which may nest, device memory can be used at its own addresses.
void begin_kernel();
void end_kernel();

/// Set it to pretend that the device has refused a kernel.
inline cudaError_t launch_error = cudaSuccess;

/// The letter of the GPU given to cudaSetDevice, or 0.
char current_gpu();

bool is_eager();
int world_rank();
std::string environment(const char* name, const char* otherwise = "");

}  // namespace sparsedist::doubles
