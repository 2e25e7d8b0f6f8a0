#pragma once

#include <string>
#include <utility>
#include <vector>

namespace sparsedist {

/// Starts Kokkos on this rank's device. Make one, after the World and before any Model.
class KernelRuntime {
 public:
  explicit KernelRuntime(int threads);
  ~KernelRuntime();
  KernelRuntime(const KernelRuntime&) = delete;
  KernelRuntime& operator=(const KernelRuntime&) = delete;
};

/// (library, version) for Kokkos and the library of matrix products.
std::vector<std::pair<std::string, std::string>> kernel_library_versions();

/// False where bf16 products are emulated in fp32, which gains no speed.
bool has_native_bf16();

}  // namespace sparsedist
