#include <nvtx3/nvToolsExt.h>

#include <vector>

#include "mpi/cuda_state.hpp"

namespace sparsedist {
namespace {

int chosen_ordinal = 0;

/// Streams are reused and never destroyed, since the kernels keep a Kokkos instance for each.
std::vector<Stream> spare_streams;

cudaEvent_t native(void* event) { return static_cast<cudaEvent_t>(event); }

/// Kokkos does not check its launches.
void check_launches() {
  const cudaError_t last = cudaGetLastError();
  if (last != cudaErrorNotReady) check_cuda(last, "launch a kernel");
}

/// Queries are also where the fault of an earlier kernel surfaces.
bool is_ready(cudaError_t status) {
  if (status != cudaErrorNotReady) check_cuda(status, "finish its work");
  check_launches();
  return status == cudaSuccess;
}

}  // namespace

std::string_view backend_name() { return "cuda"; }
bool device_is_host() { return false; }
int device_ordinal() { return chosen_ordinal; }

bool has_device() {
  int count = 0;
  return cudaGetDeviceCount(&count) == cudaSuccess && count > 0;
}

void use_device(int ordinal) {
  check_cuda(cudaSetDevice(ordinal), "use the GPU");
  chosen_ordinal = ordinal;
}

CudaState& cuda_state() {
  static CudaState state;
  return state;
}

OwnedStream::OwnedStream() {
  if (!spare_streams.empty()) {
    stream_ = spare_streams.back();
    spare_streams.pop_back();
    return;
  }
  cudaStream_t stream = nullptr;
  check_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "create a stream");
  stream_.handle = stream;
  const std::scoped_lock lock(cuda_state().mutex);
  cuda_state().streams.push_back(stream_);
}

OwnedStream::~OwnedStream() { spare_streams.push_back(stream_); }

Event::Event() {
  cudaEvent_t event = nullptr;
  check_cuda(cudaEventCreate(&event), "create an event");
  handle_ = event;
}

Event::~Event() { cudaEventDestroy(native(handle_)); }

void Event::record(Stream stream) {
  check_launches();
  check_cuda(cudaEventRecord(native(handle_), native(stream)), "record an event");
}

void Event::block(Stream stream) const {
  check_cuda(cudaStreamWaitEvent(native(stream), native(handle_), 0), "wait for an event");
}

bool Event::reached() const { return is_ready(cudaEventQuery(native(handle_))); }

double Event::seconds_since(const Event& earlier) const {
  float milliseconds = 0;
  check_cuda(cudaEventElapsedTime(&milliseconds, native(earlier.handle_), native(handle_)),
             "time an event");
  return milliseconds * 1e-3;
}

bool is_idle(Stream stream) { return is_ready(cudaStreamQuery(native(stream))); }

void copy_bytes(Stream stream, void* to, const void* from, std::size_t bytes) {
  if (bytes == 0) return;
  check_cuda(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, native(stream)), "copy memory");
}

void zero_bytes(Stream stream, void* data, std::size_t bytes) {
  if (bytes > 0) check_cuda(cudaMemsetAsync(data, 0, bytes, native(stream)), "clear memory");
}

ProfileRange::ProfileRange(const char* name) { nvtxRangePushA(name); }
ProfileRange::~ProfileRange() { nvtxRangePop(); }

}  // namespace sparsedist
