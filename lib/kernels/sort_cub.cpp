#include <cub/device/device_radix_sort.cuh>
#include <stdexcept>
#include <string>
#include <utility>

#include "lib/kernels/sort.hpp"

namespace sparsedist {

void sort_pairs(Stream stream, SortablePairs& pairs, int key_bits) {
  const std::int64_t count = pairs.keys.size();
  if (count == 0 || key_bits == 0) return;
  pairs.spare_keys.reset(count);
  pairs.spare_values.reset(count);

  cub::DoubleBuffer<std::uint32_t> keys(pairs.keys.data(), pairs.spare_keys.data());
  cub::DoubleBuffer<std::uint32_t> values(pairs.values.data(), pairs.spare_values.data());
  std::size_t bytes = 0;
  const auto sort = [&](void* workspace) {
    const cudaError_t status = cub::DeviceRadixSort::SortPairs(
        workspace, bytes, keys, values, static_cast<std::uint32_t>(count), 0, key_bits,
        static_cast<cudaStream_t>(stream.handle));
    if (status == cudaSuccess) return;
    throw std::runtime_error(std::string("CUB cannot sort: ") + cudaGetErrorString(status));
  };
  sort(nullptr);  // only measures the workspace
  pairs.workspace.reset(static_cast<std::int64_t>(bytes));
  sort(pairs.workspace.data());

  if (keys.selector != 0) std::swap(pairs.keys, pairs.spare_keys);
  if (values.selector != 0) std::swap(pairs.values, pairs.spare_values);
}

}  // namespace sparsedist
