#include <cub/device/device_radix_sort.cuh>
#include <utility>

#include "lib/kernels/sort.hpp"
#include "mpi/cuda_check.hpp"

namespace sparsedist {

void sort_pairs(Stream stream, SortablePairs& pairs, int key_bits) {
  const auto count = static_cast<std::uint32_t>(pairs.items.size());
  if (count == 0 || key_bits == 0) return;
  pairs.spare.reset(count);

  cub::DoubleBuffer<std::uint64_t> words(&pairs.items.data()->word, &pairs.spare.data()->word);
  std::size_t bytes = 0;
  const auto sort = [&](void* workspace) {
    check_cuda(cub::DeviceRadixSort::SortKeys(workspace, bytes, words, count, Pair::key_shift,
                                              Pair::key_shift + key_bits,
                                              static_cast<cudaStream_t>(stream.handle)),
               "sort");
  };
  sort(nullptr);  // only measures the workspace
  pairs.workspace.reset(static_cast<std::int64_t>(bytes));
  sort(pairs.workspace.data());
  if (words.selector != 0) std::swap(pairs.items, pairs.spare);
}

}  // namespace sparsedist
