#pragma once

#include "lib/exchange/splits.hpp"
#include "lib/kernels/relay.hpp"
#include "lib/kernels/upload.hpp"

namespace sparsedist {

/// The hop within a node that table_row_wise adds to one batch's exchange.
///
/// Every shard of such a table pools every bag, empty or not, so that their results line up. For
/// each asking rank one shard, its *relay*, collects the others' partial sums, and only the total
/// travels on. The gradient comes back to the relay alone, which hands it round.
class Relay {
 public:
  explicit Relay(const RoutePlan& plan);

  /// The near end of `partials` is what this rank's shards pool for other relays. Points those
  /// shards' segments there; the segments of its own relays must already have their vectors.
  void lay_out(Stream stream, const Splits& splits, Precision precision, Parcels& partials,
               Upload<Segment>& segments);

  void add_partial_sums(Stream stream) const { sparsedist::add_partial_sums(stream, relayed_); }
  void share_gradients(Stream stream) const { sparsedist::share_gradients(stream, relayed_); }

 private:
  const RoutePlan& plan_;
  Upload<RelayedBags> items_;
  Upload<void*> parts_;
  Relayed relayed_{};
};

}  // namespace sparsedist
