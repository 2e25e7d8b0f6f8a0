#pragma once

#include "lib/exchange/route_plan.hpp"
#include "lib/kernels/upload.hpp"
#include "lib/tables/pruner.hpp"

namespace sparsedist {

/// One batch's ids at this rank's pruned shards. They arrive as logical ids and find their rows
/// only at the lookup, so a batch that was distributed early never holds a stale row.
class Remap {
 public:
  Remap(const RoutePlan& plan, const Pruner& pruner);

  /// Points the segments of pruned shards at physical rows. Changes nothing in the model.
  void apply(Stream stream, Upload<Segment>& segments);
  /// Part of the update, so that evaluating or repeating a lookup counts nothing.
  void count(Stream stream) const { count_utility(stream, batch_); }

 private:
  std::vector<const PrunedView*> views_;  ///< for each inbound route
  Upload<PrunedIds> routes_;
  PrunedBatch batch_{};
  DeviceBuffer<std::uint32_t> rows_;
};

}  // namespace sparsedist
