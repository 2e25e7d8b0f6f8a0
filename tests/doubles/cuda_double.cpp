#include "tests/doubles/cuda_double.hpp"

#include <mpi.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <list>
#include <memory>
#include <optional>
#include <random>
#include <sstream>
#include <utility>
#include <vector>

#include "tests/doubles/device_memory.hpp"

using sparsedist::doubles::Task;

struct CUgraph_st {
  std::vector<Task> tasks;
};
struct CUgraphExec_st : CUgraph_st {};

struct CUstream_st {
  std::deque<Task> tasks;
  std::size_t done = 0;
  std::unique_ptr<CUgraph_st> recording;

  std::size_t issued() const { return done + tasks.size(); }
  bool run_until(std::size_t count) {
    static int depth = 0;  // a task may wait for another stream
    ++depth;
    for (; done < count && tasks.front()(); ++done) tasks.pop_front();
    if (--depth == 0) sparsedist::doubles::set_device_memory_open(false);
    return done >= count;
  }
};

struct CUevent_st {
  using Time = std::chrono::steady_clock::time_point;

  Task reach = [] { return true; };  // as CUDA treats an event that was never recorded
  std::shared_ptr<std::optional<Time>> time;
  int idle_queries = 0;
};

namespace sparsedist::doubles {
namespace {

std::list<CUstream_st> all_streams(1);
std::atomic<int> current_ordinal = -1;
std::atomic<bool> is_recording = false, is_recording_spoilt = false;

bool is_main_thread() { return gettid() == getpid(); }

cudaError_t refuse(cudaError_t error) { return last_error = error; }

/// For the calls that a recording forbids.
bool spoils_recording() { return is_recording && (is_recording_spoilt = true); }

CUstream_st& stream_or_default(cudaStream_t stream) {
  return stream ? *stream : all_streams.front();
}

Task reach_end_of(cudaStream_t stream) {
  CUstream_st* queue = &stream_or_default(stream);
  return [queue, count = queue->issued()] { return queue->run_until(count); };
}

std::string visible_letters() {
  std::istringstream lists(environment("DOUBLE_GPUS"));
  if (lists.str().empty()) return "abcd";
  std::string letters;
  for (int rank = 0; rank <= world_rank(); ++rank) std::getline(lists, letters, ',');
  return letters;
}

template <class Pointer>
void* host_address(Pointer address, std::size_t bytes) {
  std::byte* contents = device_contents(address, bytes);
  return contents ? contents : const_cast<void*>(address);
}

}  // namespace

Task enqueue(cudaStream_t stream, Task task) {
  CUstream_st& queue = stream_or_default(stream);
  if (queue.recording) {
    queue.recording->tasks.push_back(std::move(task));
  } else {
    queue.tasks.push_back(std::move(task));
  }
  return reach_end_of(stream);
}

void launch(cudaStream_t stream, std::function<void()> kernel, int launches) {
  if (!stream_or_default(stream).recording) counts.launches += launches;
  enqueue(stream, [kernel = std::move(kernel)] {
    set_device_memory_open(true);
    kernel();
    return true;
  });
}

char current_gpu() { return current_ordinal < 0 ? '\0' : visible_letters()[current_ordinal]; }

int world_rank() {
  int started = 0, rank = 0;
  MPI_Initialized(&started);
  if (started) MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

std::string environment(const char* name, const char* otherwise) {
  const char* value = std::getenv(name);
  return value ? value : otherwise;
}

void violate(const std::string& rule) {
  std::fprintf(stderr, "test double: %s\n", rule.c_str());
  std::abort();
}

}  // namespace sparsedist::doubles

using namespace sparsedist::doubles;

const char* cudaGetErrorString(cudaError_t error) {
  if (error == cudaErrorNoDevice) return "no CUDA-capable device is detected";
  if (error == cudaErrorMemoryAllocation) return "out of memory";
  if (error == cudaErrorStreamCaptureUnsupported)
    return "not permitted while a stream is capturing";
  return "invalid argument";
}

cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }

cudaError_t cudaRuntimeGetVersion(int* version) {
  *version = CUDART_VERSION;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  *count = static_cast<int>(visible_letters().size());
  return *count > 0 ? cudaSuccess : cudaErrorNoDevice;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int ordinal) {
  std::strcpy(properties->name, "test double");
  std::memset(properties->uuid.bytes, (visible_letters().at(ordinal) - 'a' + 0xa) * 0x11, 16);
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int ordinal) {
  if (ordinal < 0 || ordinal >= std::ssize(visible_letters()))
    return refuse(cudaErrorInvalidDevice);
  current_ordinal = ordinal;
  return cudaSuccess;
}

cudaError_t cudaMemGetInfo(size_t* available, size_t* total) {
  *available = device_memory_limit() - device_memory_in_use();
  *total = size_t{80} << 30;
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** address, size_t bytes) {
  if (spoils_recording()) return refuse(cudaErrorStreamCaptureUnsupported);
  *address = allocate_device_memory(bytes);
  return *address ? cudaSuccess : refuse(cudaErrorMemoryAllocation);
}

cudaError_t cudaFree(void* address) {
  if (spoils_recording()) return refuse(cudaErrorStreamCaptureUnsupported);
  return free_device_memory(address) ? cudaSuccess : refuse(cudaErrorInvalidValue);
}

cudaError_t cudaHostAlloc(void** address, size_t bytes, unsigned) {
  *address = std::malloc(bytes);
  return cudaSuccess;
}

cudaError_t cudaFreeHost(void* address) {
  std::free(address);
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind,
                            cudaStream_t stream) {
  ++counts.copies;
  enqueue(stream, [=] {
    std::memcpy(host_address(to, bytes), host_address(from, bytes), bytes);
    return true;
  });
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void* address, int value, size_t bytes, cudaStream_t stream) {
  if (!device_contents(address, bytes)) return refuse(cudaErrorInvalidValue);
  ++counts.copies;
  enqueue(stream, [=] {
    std::memset(device_contents(address, bytes), value, bytes);
    return true;
  });
  return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned) {
  *stream = &all_streams.emplace_back();
  return cudaSuccess;
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
  if (spoils_recording()) return refuse(cudaErrorStreamCaptureUnsupported);
  return reach_end_of(stream)() ? cudaSuccess : refuse(cudaErrorNotReady);
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned) {
  enqueue(stream, event->reach);
  return cudaSuccess;
}

cudaError_t cudaDeviceSynchronize() {
  if (spoils_recording()) return refuse(cudaErrorStreamCaptureUnsupported);
  if (!is_main_thread()) return cudaSuccess;  // the streams belong to that one
  for (CUstream_st& stream : all_streams) {
    while (!stream.run_until(stream.issued())) sched_yield();
  }
  return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode) {
  if (!stream || is_recording.exchange(true)) return refuse(cudaErrorStreamCaptureUnsupported);
  stream->recording = std::make_unique<CUgraph_st>();
  is_recording_spoilt = false;
  ++counts.recordings;
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  auto recorded = std::move(stream->recording);
  is_recording = false;
  *graph = is_recording_spoilt ? nullptr : recorded.release();
  return *graph ? cudaSuccess : refuse(cudaErrorStreamCaptureInvalidated);
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* ready, cudaGraph_t graph,
                                          unsigned long long) {
  *ready = new CUgraphExec_st{*graph};
  return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  delete graph;
  return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graph) {
  delete graph;
  return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graph, cudaStream_t stream) {
  ++counts.launches;
  ++counts.graph_launches;
  for (const Task& task : graph->tasks) enqueue(stream, task);
  return cudaSuccess;
}

cudaError_t cudaEventCreate(cudaEvent_t* event) {
  *event = new CUevent_st;
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  static const bool is_delayed = environment("DOUBLE_DELAYED_RANK") == std::to_string(world_rank());
  static std::minstd_rand random(world_rank() + 1);
  if (is_delayed) usleep(300);
  ++counts.events;
  event->idle_queries = static_cast<int>(random() % 4 == 0 ? random() % 32 : 0);
  event->time = std::make_shared<std::optional<CUevent_st::Time>>();
  event->reach = enqueue(stream, [time = event->time] {
    *time = std::chrono::steady_clock::now();
    return true;
  });
  return cudaSuccess;
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  if (spoils_recording()) return refuse(cudaErrorStreamCaptureUnsupported);
  const bool has_passed = event->time && *event->time;
  const bool is_reached = has_passed || (event->idle_queries-- <= 0 && event->reach());
  return is_reached ? cudaSuccess : refuse(cudaErrorNotReady);
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  if (!start->time || !end->time) return refuse(cudaErrorInvalidResourceHandle);
  if (!*start->time || !*end->time) return refuse(cudaErrorNotReady);
  *milliseconds = std::chrono::duration<float, std::milli>(**end->time - **start->time).count();
  return cudaSuccess;
}
