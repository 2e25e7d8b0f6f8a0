#include <omp.h>

#include "lib/kernels/launch.hpp"
#include "lib/kernels/matmul.hpp"
#include "lib/kernels/runtime.hpp"

namespace sparsedist {

KernelRuntime::KernelRuntime(int threads) {
#if KOKKOS_VERSION >= 30700
  Kokkos::initialize(
      Kokkos::InitializationSettings().set_num_threads(threads).set_disable_warnings(true));
#else
  Kokkos::InitArguments arguments(threads);
  arguments.disable_warnings = true;
  Kokkos::initialize(arguments);
#endif
  omp_set_num_threads(threads);  // for oneDNN and the tuned kernels
}

KernelRuntime::~KernelRuntime() { Kokkos::finalize(); }

const Space& space_of(Stream) {
  // Never destroyed, since that would come after Kokkos::finalize.
  static const Space& space = *new Space;
  return space;
}

std::vector<std::pair<std::string, std::string>> kernel_library_versions() {
  return {{"kokkos", dotted_version(KOKKOS_VERSION)}, matmul_library_version()};
}

}  // namespace sparsedist
