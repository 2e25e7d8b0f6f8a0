#pragma once

#include "lib/kernels/routing.hpp"

namespace sparsedist::kernels {

/// One sample's bag in one lookup, as the routing kernels see it.
struct RoutedBag {
  const Routing& routing;
  const LookupRoutes& lookup;
  std::int64_t sample;

  SPARSEDIST_INLINE RoutedBag(const Routing& all, int lookup_index, std::int64_t sample_index)
      : routing(all), lookup(all.lookups[lookup_index]), sample(sample_index) {}

  SPARSEDIST_INLINE int shards() const { return lookup.blocks * lookup.shards_per_block; }
  SPARSEDIST_INLINE std::int64_t length() const {
    return lookup.bags.offsets[sample + 1] - lookup.bags.offsets[sample];
  }
  /// Less the ids of untrained rows.
  SPARSEDIST_INLINE std::int64_t counted_length() const {
    if (!lookup.trained.bits) return length();
    std::int64_t counted = 0;
    for (std::int64_t j = 0; j < length(); ++j)
      counted += lookup.counts(lookup.place_of(lookup.bags.id(sample, j)));
    return counted;
  }

  SPARSEDIST_INLINE std::uint32_t& count(int route) const {
    return routing.counts[route * routing.samples + sample];
  }
  /// What all earlier routes carry.
  SPARSEDIST_INLINE Tally before(int route) const {
    return routing.positions[route * routing.samples];
  }
  /// What the route carries for the samples below `end`.
  SPARSEDIST_INLINE Tally carried(int route, std::int64_t end) const {
    return {routing.positions[route * routing.samples + end].word - before(route).word};
  }
  SPARSEDIST_INLINE Tally ahead(int route) const { return carried(route, sample); }
  SPARSEDIST_INLINE bool uses(int route) const {
    return carried(route, sample + 1).word != ahead(route).word;
  }

  /// Calls visit(j, route, row in the shard, this bag's earlier ids on the route) for each id and
  /// each shard that holds it. Leaves the bag's number of ids on each route in count().
  template <class Visit>
  SPARSEDIST_INLINE void walk(const Visit& visit) const {
    for (int shard = 0; shard < shards(); ++shard) count(lookup.routes[shard]) = 0;
    for (std::int64_t j = 0; j < length(); ++j) {
      const std::uint64_t row = lookup.place_of(lookup.bags.id(sample, j));
      if (!lookup.counts(row)) continue;
      const std::uint64_t block = row / lookup.block_rows;
      for (int part = 0; part < lookup.shards_per_block; ++part) {
        const int route = lookup.routes[block * lookup.shards_per_block + part];
        visit(j, route, static_cast<std::uint32_t>(row % lookup.block_rows), count(route)++);
      }
    }
  }
};

}  // namespace sparsedist::kernels
