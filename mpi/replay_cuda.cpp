#include <memory>
#include <utility>

#include "mpi/cuda_state.hpp"
#include "mpi/environment.hpp"
#include "mpi/replay.hpp"

namespace sparsedist {
namespace {

cudaGraphExec_t record(cudaStream_t stream, const std::function<void()>& launch) {
  constexpr const char* action = "record a graph (SPARSEDIST_GRAPHS=0 does without)";
  // The other modes would forbid calls on NCCL's threads too.
  check_cuda(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal), action);
  cudaGraph_t graph = nullptr;
  try {
    launch();
  } catch (...) {
    if (cudaStreamEndCapture(stream, &graph) == cudaSuccess) cudaGraphDestroy(graph);
    cudaGetLastError();
    throw;
  }
  check_cuda(cudaStreamEndCapture(stream, &graph), action);
  cudaGraphExec_t ready = nullptr;
  const cudaError_t status = cudaGraphInstantiateWithFlags(&ready, graph, 0);
  cudaGraphDestroy(graph);
  check_cuda(status, action);
  return ready;
}

/// CUDA frees a graph that is still running once it ends.
void discard(void*& graph) {
  if (graph) cudaGraphExecDestroy(static_cast<cudaGraphExec_t>(std::exchange(graph, nullptr)));
}

}  // namespace

Replay::~Replay() { discard(graph_); }

void Replay::run(Stream stream, std::int64_t shape, const std::function<void()>& launch) {
  static const bool uses_graphs = environment_switch("SPARSEDIST_GRAPHS", true);
  CudaState& cuda = cuda_state();
  const Conditions now{shape, cuda.device_releases};
  if (uses_graphs && now != recorded_ && now == rehearsed_) {
    // If another thread is waiting for the device, the next step will do as well.
    if (const std::unique_lock lock(cuda.mutex, std::try_to_lock); lock) {
      recorded_ = {};
      discard(graph_);
      graph_ = record(native(stream), launch);
      recorded_ = now;
    }
  }
  if (now == recorded_) {
    check_cuda(cudaGraphLaunch(static_cast<cudaGraphExec_t>(graph_), native(stream)),
               "launch a graph");
    rehearsed_ = {};  // so that each epoch's one short batch never takes the graph's place
  } else {
    launch();
    rehearsed_ = now;
  }
}

}  // namespace sparsedist
