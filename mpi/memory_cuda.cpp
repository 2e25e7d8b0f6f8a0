#include <algorithm>
#include <exception>

#include "mpi/cuda_state.hpp"

namespace sparsedist {
namespace {

struct Allocation {
  Memory memory;
  void* data;
};

std::vector<Allocation> kept;  // released while an exception unwound
thread_local std::int64_t allocations = 0;

void free_now(const Allocation& block) {
  block.memory == Memory::pinned ? cudaFreeHost(block.data) : cudaFree(block.data);
}

}  // namespace

std::size_t device_memory_bytes() {
  std::size_t available = 0, total = 0;
  check_cuda(cudaMemGetInfo(&available, &total), "tell the GPU's memory");
  return total;
}

void* allocate(Memory memory, std::size_t bytes) {
  CudaState& cuda = cuda_state();
  const std::scoped_lock lock(cuda.mutex);
  check_cuda(cudaSetDevice(device_ordinal()), "use the GPU");  // a new thread starts on device 0
  const bool pinned = memory == Memory::pinned;
  if (!pinned && !kept.empty() && std::ranges::all_of(cuda.streams, is_idle)) {
    std::ranges::for_each(kept, free_now);
    kept.clear();
  }

  ++allocations;
  void* data = nullptr;
  const cudaError_t status =
      pinned ? cudaHostAlloc(&data, bytes, cudaHostAllocDefault) : cudaMalloc(&data, bytes);
  if (status == cudaErrorMemoryAllocation) {
    cudaGetLastError();
    throw Error("out of {} memory: cannot allocate {} bytes", pinned ? "pinned" : "GPU", bytes);
  }
  check_cuda(status, "allocate memory");
  return data;
}

void release(Memory memory, void* data, std::size_t) noexcept {
  CudaState& cuda = cuda_state();
  cuda.device_releases += memory == Memory::device;
  const std::scoped_lock lock(cuda.mutex);
  if (std::uncaught_exceptions() > 0) return kept.push_back({memory, data});
  cudaSetDevice(device_ordinal());
  cudaDeviceSynchronize();  // freeing only may wait, by its documentation
  free_now({memory, data});
}

std::int64_t allocation_count() { return allocations; }

}  // namespace sparsedist
