#include "mpi/transport.hpp"

#include <cstdlib>

#include "mpi/error.hpp"

namespace sparsedist {

TransportKind resolve(TransportKind kind) {
  const char* variable = std::getenv("SPARSEDIST_TRANSPORT");
  const std::string_view asked = variable ? variable : "";
  if (kind != TransportKind::automatic || asked.empty()) return kind;
  if (asked == "mpi") return TransportKind::mpi;
  if (asked == "nccl") return TransportKind::nccl;
  throw InputError("SPARSEDIST_TRANSPORT: expected mpi or nccl, got '{}'", asked);
}

}  // namespace sparsedist
