#include "tests/doubles/cuda_double.hpp"

#include <mpi.h>
#include <sys/mman.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <list>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <sstream>
#include <utility>

using sparsedist::doubles::Task;

struct CUstream_st {
  std::deque<Task> tasks;
  std::size_t done = 0;

  std::size_t issued() const { return done + tasks.size(); }
  bool run_until(std::size_t count) {
    for (; done < count && tasks.front()(); ++done) tasks.pop_front();
    return done >= count;
  }
};

struct CUevent_st {
  Task reach = [] { return true; };  // as CUDA treats an event that was never recorded
  std::optional<std::chrono::steady_clock::time_point> time;
};

namespace sparsedist::doubles {
namespace {

std::list<CUstream_st> all_streams(1);
std::map<const std::byte*, std::span<std::byte>, std::greater<>> device_memory;
std::mutex memory_mutex;  // any thread may allocate
int running_kernels = 0;
std::atomic<int> current_ordinal = -1;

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

void protect_device_memory(int access) {
  for (const auto& [address, contents] : device_memory) {
    mprotect(const_cast<std::byte*>(address), contents.size(), access);
  }
}

template <class Pointer>
void* host_address(Pointer address, std::size_t bytes) {
  std::byte* contents = device_contents(address, bytes);
  return contents ? contents : const_cast<void*>(address);
}

}  // namespace

Task enqueue(cudaStream_t stream, Task task) {
  stream_or_default(stream).tasks.push_back(std::move(task));
  Task reach = reach_end_of(stream);
  if (is_eager()) reach();
  return reach;
}

std::byte* device_contents(const void* address, std::size_t bytes) {
  const std::scoped_lock lock(memory_mutex);
  const auto* begin = static_cast<const std::byte*>(address);
  const auto block = device_memory.lower_bound(begin);
  if (block == device_memory.end() || begin + bytes > block->first + block->second.size()) {
    return nullptr;
  }
  return block->second.data() + (begin - block->first);
}

void begin_kernel() {
  const std::scoped_lock lock(memory_mutex);
  if (running_kernels++ == 0) protect_device_memory(PROT_READ | PROT_WRITE);
}

void end_kernel() {
  const std::scoped_lock lock(memory_mutex);
  if (--running_kernels == 0) protect_device_memory(PROT_NONE);
}

bool is_eager() {
  static const bool eager = environment("DOUBLE_EAGER") == "1";
  return eager;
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

}  // namespace sparsedist::doubles

using namespace sparsedist::doubles;

const char* cudaGetErrorString(cudaError_t error) {
  return error == cudaErrorNoDevice ? "no CUDA-capable device is detected" : "invalid argument";
}

cudaError_t cudaGetLastError() { return std::exchange(launch_error, cudaSuccess); }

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
  if (ordinal < 0 || ordinal >= std::ssize(visible_letters())) return cudaErrorInvalidDevice;
  current_ordinal = ordinal;
  return cudaSuccess;
}

cudaError_t cudaMemGetInfo(size_t* available, size_t* total) {
  *available = *total = size_t{80} << 30;
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** address, size_t bytes) {
  void* contents = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (contents == MAP_FAILED) return cudaErrorMemoryAllocation;
  std::memset(contents, 0xff, bytes);  // not a number, so that reading before writing shows
  *address = mremap(contents, 0, bytes, MREMAP_MAYMOVE);  // the same pages, at a second address
  const std::scoped_lock lock(memory_mutex);
  if (running_kernels == 0) mprotect(*address, bytes, PROT_NONE);
  device_memory[static_cast<std::byte*>(*address)] = {static_cast<std::byte*>(contents), bytes};
  return cudaSuccess;
}

cudaError_t cudaFree(void* address) {
  const std::scoped_lock lock(memory_mutex);
  const auto block = device_memory.extract(static_cast<std::byte*>(address));
  if (!block) return cudaErrorInvalidValue;
  munmap(block.mapped().data(), block.mapped().size());
  munmap(address, block.mapped().size());
  return cudaSuccess;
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
  enqueue(stream, [=] {
    std::memcpy(host_address(to, bytes), host_address(from, bytes), bytes);
    return true;
  });
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void* address, int value, size_t bytes, cudaStream_t stream) {
  if (!device_contents(address, bytes)) return cudaErrorInvalidValue;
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
  return reach_end_of(stream)() ? cudaSuccess : cudaErrorNotReady;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned) {
  enqueue(stream, event->reach);
  return cudaSuccess;
}

cudaError_t cudaDeviceSynchronize() {
  if (is_eager()) return cudaSuccess;
  for (CUstream_st& stream : all_streams) {
    while (!stream.run_until(stream.issued())) sched_yield();
  }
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
  event->reach = reach_end_of(stream);
  event->time = std::chrono::steady_clock::now();
  return cudaSuccess;
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  return event->reach() ? cudaSuccess : cudaErrorNotReady;
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  if (!start->time || !end->time) return cudaErrorInvalidResourceHandle;
  *milliseconds = std::chrono::duration<float, std::milli>(*end->time - *start->time).count();
  return start->reach() && end->reach() ? cudaSuccess : cudaErrorNotReady;
}
