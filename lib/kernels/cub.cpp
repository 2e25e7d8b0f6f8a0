// The GPU's sort, scan and selection, all from CUB.

#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>
#include <utility>

#include "lib/kernels/scan.hpp"
#include "lib/kernels/sort.hpp"
#include "mpi/cuda_check.hpp"

namespace sparsedist {
namespace {

/// CUB measures the workspace in a first call, and works in a second.
template <class Call>
void with_workspace(DeviceBuffer<std::byte>& workspace, const char* action, const Call& call) {
  std::size_t bytes = 0;
  check_cuda(call(nullptr, bytes), action);
  workspace.reset(static_cast<std::int64_t>(bytes) + 1);  // never null
  check_cuda(call(workspace.data(), bytes), action);
}

struct StartsRun {
  const Pair* sorted;

  __host__ __device__ bool operator()(std::uint32_t i) const { return starts_run(sorted, i); }
};

}  // namespace

void sort_pairs(Stream stream, SortablePairs& pairs, int key_bits) {
  const auto count = static_cast<std::uint32_t>(pairs.items.size());
  if (count == 0 || key_bits == 0) return;
  pairs.spare.reset(count);

  cub::DoubleBuffer<std::uint64_t> words(&pairs.items.data()->word, &pairs.spare.data()->word);
  with_workspace(pairs.workspace, "sort", [&](void* workspace, std::size_t& bytes) {
    return cub::DeviceRadixSort::SortKeys(workspace, bytes, words, count, Pair::key_shift,
                                          Pair::key_shift + key_bits, native(stream));
  });
  if (words.selector != 0) std::swap(pairs.items, pairs.spare);
}

void find_runs(Stream stream, const Pair* sorted, std::int64_t count, KeyRuns& runs) {
  runs.starts.reset(count);
  // With flags, since the kernel that takes a predicate spills registers.
  const thrust::counting_iterator<std::uint32_t> positions(0);
  const auto flags = thrust::make_transform_iterator(positions, StartsRun{sorted});
  with_workspace(runs.workspace, "find runs", [&](void* workspace, std::size_t& bytes) {
    return cub::DeviceSelect::Flagged(workspace, bytes, positions, flags, runs.starts.data(),
                                      runs.count.data(), count, native(stream));
  });
}

void scan_in_place(Stream stream, std::uint64_t* values, std::int64_t count,
                   ScanWorkspace& memory) {
  with_workspace(memory, "scan", [&](void* workspace, std::size_t& bytes) {
    return cub::DeviceScan::ExclusiveSum(workspace, bytes, values, values, count, native(stream));
  });
}

}  // namespace sparsedist
