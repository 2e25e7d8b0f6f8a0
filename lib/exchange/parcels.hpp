#pragma once

#include <span>
#include <vector>

#include "mpi/buffer.hpp"
#include "mpi/transport.hpp"

namespace sparsedist {

/// The two sides of an all-to-all.
struct Transfer {
  std::span<const Block> send;
  std::span<const Block> receive;
};

/// The memory at both ends of a plan's routes, in a block for each rank. The near end is that of
/// this rank's samples, and the far end that of its shards. What a rank would send to itself lies
/// in one place, and is never copied.
class Parcels {
 public:
  /// The near end keeps its contents if reserve_near() has made room for them.
  template <class NearBytes, class FarBytes>
  void lay_out(int rank, int ranks, const NearBytes& near_bytes, const FarBytes& far_bytes) {
    divide(near_, near_blocks_, ranks, near_bytes);
    divide(far_, far_blocks_, ranks, [&](int peer) { return peer == rank ? 0 : far_bytes(peer); });
    far_blocks_[rank] = near_blocks_[rank];
  }

  std::byte* reserve_near(std::int64_t bytes) {
    near_.reset(bytes);
    return near_.data();
  }
  std::byte* near() { return near_.data(); }
  std::byte* far(int source) const { return far_blocks_[source].data(); }

  Transfer outward() const { return {near_blocks_, far_blocks_}; }
  Transfer homeward() const { return {far_blocks_, near_blocks_}; }

 private:
  template <class Bytes>
  static void divide(DeviceBuffer<std::byte>& memory, std::vector<Block>& blocks, int ranks,
                     const Bytes& bytes) {
    std::int64_t total = 0;
    for (int peer = 0; peer < ranks; ++peer) total += bytes(peer);
    memory.reset(total);
    blocks.clear();
    std::byte* next = memory.data();
    for (int peer = 0; peer < ranks; ++peer) next += blocks.emplace_back(next, bytes(peer)).size();
  }

  DeviceBuffer<std::byte> near_, far_;
  std::vector<Block> near_blocks_, far_blocks_;
};

/// Where one batch's vectors, and later their gradients, lie.
struct VectorParcels {
  Parcels routes;
  Parcels partials;  ///< between shards and their relays
};

}  // namespace sparsedist
