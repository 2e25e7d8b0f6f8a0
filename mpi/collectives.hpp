#pragma once

// Collectives over host values of any serialisable type. Tensors go through a Transport instead.

#include <utility>
#include <vector>

#include "mpi/serialize.hpp"
#include "mpi/world.hpp"

namespace sparsedist {

template <class T>
void broadcast(World& world, T& value, int root = 0) {
  if (world.size() == 1) return;
  Bytes bytes;
  if (world.rank() == root) bytes = serialize(value);
  world.broadcast(bytes, root);
  if (world.rank() != root) value = deserialize<T>(bytes);
}

/// Every rank's value in rank order on rank 0, and nothing elsewhere.
template <class T>
std::vector<T> gather(World& world, T value) {
  std::vector<T> values;
  if (!world.is_root()) {
    world.send(0, serialize(value));
    return values;
  }
  values.reserve(world.size());
  values.push_back(std::move(value));
  for (int rank = 1; rank < world.size(); ++rank) {
    values.push_back(deserialize<T>(world.receive(rank)));
  }
  return values;
}

template <class T>
std::vector<T> all_gather(World& world, T value) {
  auto values = gather(world, std::move(value));
  broadcast(world, values);
  return values;
}

/// Merges up a binomial tree, so a rank holds two values at most, and gives every rank the result.
/// In `merge(T& into, const T& other)`, `other` stands for the ranks right after those of `into`.
template <class T, class Merge>
T all_reduce(World& world, T value, Merge&& merge) {
  for (int stride = 1; stride < world.size(); stride *= 2) {
    if (world.rank() & stride) {
      world.send(world.rank() - stride, serialize(value));
      break;
    }
    if (world.rank() + stride < world.size()) {
      const T other = deserialize<T>(world.receive(world.rank() + stride));
      merge(value, other);
    }
  }
  broadcast(world, value);
  return value;
}

/// Combines the ranks' vectors element by element.
template <class T, class Combine>
std::vector<T> all_reduce_each(World& world, std::vector<T> values, const Combine& combine) {
  return all_reduce(world, std::move(values), [&](auto& into, const auto& other) {
    for (std::size_t i = 0; i < into.size(); ++i) into[i] = combine(into[i], other[i]);
  });
}

}  // namespace sparsedist
