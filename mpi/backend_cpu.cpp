#include <fstream>

#include "mpi/backend.hpp"
#include "mpi/error.hpp"
#include "mpi/mpi_transport.hpp"

namespace sparsedist {

std::string claim_device(World&) {
  std::ifstream processors("/proc/cpuinfo");
  for (std::string line; std::getline(processors, line);) {
    const auto colon = line.find(": ");
    if (line.starts_with("model name") && colon != line.npos) return line.substr(colon + 2);
  }
  return "cpu";
}

std::vector<std::pair<std::string, std::string>> device_library_versions() { return {}; }

std::unique_ptr<Transport> make_transport(World& world, TransportKind kind) {
  if (resolve(kind) == TransportKind::nccl) {
    throw InputError("SPARSEDIST_TRANSPORT: nccl needs the CUDA build, and this is the CPU build");
  }
  return make_mpi_transport(world, resolve(kind) == TransportKind::automatic);
}

}  // namespace sparsedist
