#include "lib/kernels/kernel_set.hpp"

#include "mpi/device.hpp"

namespace sparsedist {

std::vector<KernelSet> available_kernel_sets() {
  std::vector sets{KernelSet::portable};
  if (!device_is_host()) return sets;
  sets.push_back(KernelSet::baseline);
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    sets.push_back(KernelSet::avx2);
  }
  if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512dq")) {
    sets.push_back(KernelSet::avx512);
    if (__builtin_cpu_supports("avx512bf16")) sets.push_back(KernelSet::avx512_bf16);
  }
#endif
  return sets;
}

KernelSet& kernel_set() {
  static KernelSet chosen = available_kernel_sets().back();
  return chosen;
}

}  // namespace sparsedist
