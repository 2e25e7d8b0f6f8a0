#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "mpi/collectives.hpp"

namespace sparsedist {

/// Collective. Moves each item to rank `owner_of(item)`, and returns those that this rank owns.
/// Ranks meet in pairs, so one message at a time is held beside the items.
template <class T, class OwnerOf>
std::vector<T> send_to_owners(World& world, std::vector<T> items, const OwnerOf& owner_of) {
  if (world.size() == 1) return items;
  if (!std::ranges::is_sorted(items, {}, owner_of)) std::ranges::sort(items, {}, owner_of);
  const auto bound_for = [&](int rank) {
    return std::span<const T>(std::ranges::equal_range(items, rank, {}, owner_of));
  };
  std::vector<std::size_t> counts(world.size());
  for (int rank = 0; rank < world.size(); ++rank) counts[rank] = bound_for(rank).size();
  std::vector<T> owned;
  owned.reserve(all_reduce_each(world, std::move(counts), std::plus())[world.rank()]);

  const auto keep = [&](std::span<const T> more) {
    owned.insert(owned.end(), more.begin(), more.end());
  };
  for (int round = 0; round < world.size(); ++round) {
    const int peer = (round - world.rank() + world.size()) % world.size();
    if (peer == world.rank()) {
      keep(bound_for(peer));
      continue;
    }
    if (world.rank() < peer) world.send(peer, serialize(bound_for(peer)));
    keep(deserialize<std::vector<T>>(world.receive(peer)));
    if (world.rank() > peer) world.send(peer, serialize(bound_for(peer)));
  }
  return owned;
}

}  // namespace sparsedist
