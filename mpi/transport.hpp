#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "mpi/device.hpp"
#include "mpi/node_memory.hpp"

namespace sparsedist {

class World;

/// Each channel has a communicator of its own.
enum class Channel { ids, embeddings, dense };
inline constexpr int channel_count = 3;

/// A span of device memory.
using Block = std::span<std::byte>;

/// Names an operation between its start and its finish.
enum class Request : std::int64_t {};

/// Moves tensors between the ranks' devices.
///
/// One thread starts every operation, in the same order on all ranks. An operation follows the
/// work already issued to its stream. Several may be unfinished at once, on one channel too.
/// No call waits for the data, and none allocates once the sizes are steady.
///
/// On a GPU, a rank that has started an operation may block until the others have started it too.
/// So a rank may wait for another's host only once it has started all that the other has.
class Transport {
 public:
  virtual ~Transport() = default;

  virtual std::string_view name() const = 0;

  /// Sends send[r] to rank r and fills receive[r] from it. Sizes match pairwise and may be zero
  /// or above 2^31. A rank's block to itself is skipped if it is already in place.
  virtual Request all_to_all(Channel channel, Stream stream, std::span<const Block> send,
                             std::span<const Block> receive) = 0;

  /// Sums in place. Every rank gets the same bits, and the same on every run.
  virtual Request all_reduce(Channel channel, Stream stream, std::span<float> values) = 0;

  /// Collective. Device memory that the ranks of a node share, or null if this transport has none.
  /// If every rank sums the same part of its own block, a node's ranks read each other's in place.
  virtual std::shared_ptr<NodeMemory> share(std::size_t /*own_bytes*/) { return nullptr; }

  /// True once work issued to the operation's stream will see its result; the request is then
  /// spent.
  virtual bool finish(Request request) = 0;

  /// Advances unfinished operations, which MPI does only when called, and throws if one failed.
  /// World::poll calls it.
  virtual void progress() = 0;
};

enum class TransportKind {
  automatic,  ///< what SPARSEDIST_TRANSPORT names; else NCCL, or MPI with shared memory on CPUs
  mpi,        ///< messages alone, staged through the host in the CUDA build
  nccl
};

/// Replaces `automatic` with the choice in SPARSEDIST_TRANSPORT, if there is one.
TransportKind resolve(TransportKind kind);

/// Collective.
std::unique_ptr<Transport> make_transport(World& world,
                                          TransportKind kind = TransportKind::automatic);

}  // namespace sparsedist
