#pragma once

#include <optional>
#include <span>
#include <vector>

#include "mpi/buffer.hpp"
#include "mpi/transport.hpp"

namespace sparsedist {

/// The two sides of an all-to-all.
struct Transfer {
  std::span<const Block> send;
  std::span<const Block> receive;
  /// What those stand for. A block that two ranks share travels as a mere signal.
  std::span<const Block> sent_contents = send;
};

/// The memory at both ends of a plan's routes, in a block for each rank. The near end is that of
/// this rank's samples, and the far end that of its shards. What a rank would send to itself lies
/// in one place, and is never copied. After share(), neither is what it would send within its node.
class Parcels {
 public:
  /// Collective. A far block of up to `most_bytes` then lies in memory that its source maps too.
  /// Every lay_out() must be followed by a trip homeward.
  void share(World& world, Transport& transport, std::int64_t most_bytes);

  /// The near end keeps its contents if reserve_near() has made room for them.
  template <class NearBytes, class FarBytes>
  void lay_out(int rank, int ranks, const NearBytes& near_bytes, const FarBytes& far_bytes) {
    turn_ ^= 1;
    near_.divide(ranks, near_bytes, [&](int peer) { return slot(peer, rank); });
    far_.divide(
        ranks, [&](int peer) { return peer == rank ? 0 : far_bytes(peer); },
        [&](int peer) { return slot(rank, peer); });
    far_.blocks[rank] = far_.messages[rank] = near_.blocks[rank];
  }

  std::byte* reserve_near(std::int64_t bytes) {
    near_.memory.reset(bytes);
    return near_.memory.data();
  }
  /// Unless they are shared, these blocks lie end to end.
  std::byte* near(int peer = 0) const { return near_.blocks[peer].data(); }
  std::byte* far(int source) const { return far_.blocks[source].data(); }

  Transfer outward() const { return {near_.messages, far_.messages, near_.blocks}; }
  Transfer homeward() const { return {far_.messages, near_.messages, far_.blocks}; }

 private:
  struct End {
    template <class Bytes, class Slot>
    void divide(int ranks, const Bytes& bytes, const Slot& slot_of) {
      const auto is_shared = [&](int peer) {
        return slot_of(peer) && bytes(peer) <= std::ssize(*slot_of(peer));
      };
      std::int64_t total = 0;
      for (int peer = 0; peer < ranks; ++peer) total += is_shared(peer) ? 0 : bytes(peer);
      memory.reset(total);
      blocks.resize(ranks), messages.resize(ranks), signals.resize(ranks);
      std::byte* next = memory.data();
      for (int peer = 0; peer < ranks; ++peer) {
        if (is_shared(peer)) {
          blocks[peer] = slot_of(peer)->first(bytes(peer));
          messages[peer] = {&signals[peer], 1};
        } else {
          blocks[peer] = messages[peer] = Block(next, bytes(peer));
          next += blocks[peer].size();
        }
      }
    }

    DeviceBuffer<std::byte> memory;
    std::vector<Block> blocks, messages;
    std::vector<std::byte> signals;
  };

  /// The room for `source`'s block at `holder`'s shards; nothing unless they share memory.
  std::optional<Block> slot(int holder, int source) const;

  End near_, far_;
  std::shared_ptr<NodeMemory> shared_;
  std::vector<int> places_;  ///< of each rank among this node's; -1 for those of another
  int neighbours_ = 0;
  int turn_ = 0;
};

/// Where one batch's vectors, and later their gradients, lie.
struct VectorParcels {
  Parcels routes;
  Parcels partials;  ///< between shards and their relays
};

}  // namespace sparsedist
