#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <vector>

#include "mpi/cuda_check.hpp"

namespace sparsedist {

/// What the files of the CUDA back end share.
struct CudaState {
  /// Held to allocate, to release and to record a graph, since a wait for the device on any thread
  /// would spoil the recording. It also guards `streams`.
  std::recursive_mutex mutex;
  std::vector<Stream> streams{Stream{}};  ///< all that there are
  std::atomic<std::int64_t> device_releases = 0;
};

CudaState& cuda_state();

}  // namespace sparsedist
