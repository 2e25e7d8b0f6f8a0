#pragma once

// A test double of the CUDA runtime: no GPU is involved. It is as strict as the documentation
// allows. The host cannot touch device memory, a stream does nothing until it is waited on, and
// events are slow by varying amounts, so that the host runs ahead and streams overtake each other.
//
// DOUBLE_GPUS          the GPUs that each rank sees, a letter each, as in "ab,ab" (default: four)
// DOUBLE_FREE_BYTES    how much of a GPU's 80 GiB can really be allocated
// DOUBLE_DELAYED_RANK  this rank's host sleeps at every event

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>

namespace sparsedist::doubles {

/// Advances its work, and tells whether that is done.
using Task = std::function<bool()>;

/// Returns a task that runs the stream up to and including the new one.
Task enqueue(cudaStream_t stream, Task task);

/// Enqueues work that uses device memory at its own addresses, and counts it as so many launches.
void launch(cudaStream_t stream, std::function<void()> kernel, int launches = 1);

/// What the host has asked of the device. Work within a graph counts as the graph's one launch.
struct Counts {
  std::int64_t launches = 0;  ///< of kernels, NCCL's operations and graphs
  std::int64_t graph_launches = 0;
  std::int64_t recordings = 0;
  std::int64_t copies = 0;
  std::int64_t events = 0;
};
inline Counts counts;

/// What cudaGetLastError will give. Set it to pretend that the device has refused a kernel.
inline thread_local cudaError_t last_error = cudaSuccess;

/// The letter of the GPU given to cudaSetDevice, or 0.
char current_gpu();

int world_rank();
std::string environment(const char* name, const char* otherwise = "");

/// Ends the program, for a misuse that a GPU would answer with a hang or a wrong result.
[[noreturn]] void violate(const std::string& rule);

}  // namespace sparsedist::doubles
