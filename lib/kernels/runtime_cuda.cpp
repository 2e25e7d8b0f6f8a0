#include <map>

#include "lib/kernels/launch.hpp"
#include "lib/kernels/matmul.hpp"
#include "lib/kernels/runtime.hpp"

namespace sparsedist {

KernelRuntime::KernelRuntime(int threads) {
#if KOKKOS_VERSION >= 30700
  Kokkos::initialize(Kokkos::InitializationSettings()
                         .set_num_threads(threads)
                         .set_device_id(device_ordinal())
                         .set_disable_warnings(true));
#else
  Kokkos::InitArguments arguments(threads);
  arguments.device_id = device_ordinal();
  arguments.disable_warnings = true;
  Kokkos::initialize(arguments);
#endif
}

KernelRuntime::~KernelRuntime() {
  // Finalising waits for the device, where an exchange with a failed rank may never end.
  if (std::uncaught_exceptions() == 0) Kokkos::finalize();
}

const Space& space_of(Stream stream) {
  // Making an instance synchronises the device, so each is kept. None is destroyed, since that
  // would come after its stream's end.
  static auto& spaces = *new std::map<void*, Space>;
  if (!stream.handle) return spaces[nullptr];
  return spaces.try_emplace(stream.handle, static_cast<cudaStream_t>(stream.handle)).first->second;
}

std::vector<std::pair<std::string, std::string>> kernel_library_versions() {
  return {{"kokkos", dotted_version(KOKKOS_VERSION)}, matmul_library_version()};
}

}  // namespace sparsedist
