#pragma once

// The kernels of a rank that answers for its node. See lib/exchange/relay.hpp.

#include <cstdint>

#include "lib/kernels/matrix.hpp"
#include "mpi/device.hpp"

namespace sparsedist {

/// One rank's bags in one lookup, as this rank's shard and each of the others pooled them.
struct RelayedBags {
  void* total;  ///< [bags, columns], like each part
  int first_part;
  int parts;
  std::int64_t bags;
  int columns;
};

struct Relayed {
  const RelayedBags* items;
  void* const* parts;
  int count;
  std::int64_t most_bags;
  RowShapes shapes;
  Precision precision;
};

/// Adds the parts to the total, in order.
void add_partial_sums(Stream stream, const Relayed& relayed);
/// The reverse: copies the total, which by now is a gradient, to each part.
void share_gradients(Stream stream, const Relayed& relayed);

}  // namespace sparsedist
