#include "mpi/transport.hpp"

#include "mpi/environment.hpp"

namespace sparsedist {

TransportKind resolve(TransportKind kind) {
  const std::string_view asked = environment_text("SPARSEDIST_TRANSPORT");
  if (kind != TransportKind::automatic || asked.empty()) return kind;
  if (asked == "mpi") return TransportKind::mpi;
  if (asked == "nccl") return TransportKind::nccl;
  throw InputError("SPARSEDIST_TRANSPORT: expected mpi or nccl, got '{}'", asked);
}

}  // namespace sparsedist
