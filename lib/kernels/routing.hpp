#pragma once

// The kernels of the rank that holds the samples.
//
// A *route* leads from one lookup to one shard of its table. Along it goes a message of 32-bit
// words: the end of each bag that has an id in that shard, those ids as the shard's rows and, if
// the lookup is weighted, their weights. To a collision-free table go its keys' low words in place
// of rows, and last their high words. Back comes one pooled vector for each of those bags.
// A table_row_wise shard gets every bag, even an empty one (see lib/exchange/relay.hpp).

#include <cstdint>

#include <span>

#include "lib/kernels/bags.hpp"
#include "lib/kernels/matrix.hpp"
#include "lib/kernels/partitions.hpp"

namespace sparsedist {

/// That one rank sends or receives for one batch.
inline constexpr std::int64_t most_ids_per_rank = INT32_MAX;

/// Bags and ids, counted in one word so that one scan places both.
struct Tally {
  std::uint64_t word;

  SPARSEDIST_INLINE std::int64_t bags() const { return static_cast<std::int64_t>(word >> 32); }
  SPARSEDIST_INLINE std::int64_t ids() const { return static_cast<std::uint32_t>(word); }
  SPARSEDIST_INLINE std::int64_t message_words(int words_an_id) const {
    return bags() + words_an_id * ids();
  }
};

/// Which of a table's rows training has changed. The ids of the others count as missing.
struct RowMask {
  const std::uint32_t* bits = nullptr;  ///< null if every id counts
  std::uint64_t* dropped = nullptr;     ///< how many ids it has dropped
};

struct LookupRoutes {
  Bags bags;
  Matrix weights;         ///< the j-th id has column j's weight, or the last column's; may be empty
  BagWeights id_weights;  ///< a further factor
  std::uint64_t table_rows;
  Partitions partitions;
  std::uint64_t block_rows;
  int blocks;
  int shards_per_block;
  const int* routes;  ///< for each shard
  bool sends_empty_bags;
  RowMask trained;

  /// Folds an id, and gives its place in the sequence that the blocks divide.
  SPARSEDIST_INLINE std::uint64_t place_of(std::uint64_t id) const {
    return partitions.place_of(id < table_rows || partitions.has_keys() ? id : id % table_rows);
  }
  SPARSEDIST_INLINE bool counts(std::uint64_t place) const {
    return !trained.bits || (trained.bits[place / 32] >> place % 32 & 1);
  }
};

/// What a rank tells each other rank before it sends ids: a header, then a Tally for each route
/// there. The header has its number of samples and, for each task, their weight.
constexpr int splits_header_words(int tasks) { return 1 + tasks; }

struct Routing {
  const LookupRoutes* lookups;
  int lookup_count;
  int route_count;
  std::int64_t samples;
  bool weighted;
  bool has_wide_keys;
  std::uint32_t* counts;  ///< [routes, samples]: scratch
  Tally* positions;       ///< [routes, samples] + 1: what precedes each bag in the messages

  SPARSEDIST_INLINE int words_an_id() const { return 1 + weighted + has_wide_keys; }
};

/// Folds ids to rows, fills the positions, and writes all messages, route after route.
void write_messages(Stream stream, const Routing& routing, std::uint32_t* messages,
                    ScanWorkspace& workspace);

/// `first_routes[r]` is the first route to rank r, for r in [0, ranks]. Like the header, it is in
/// device memory.
void write_splits(Stream stream, const Routing& routing, const int* first_routes, int ranks,
                  std::span<const std::uint64_t> header, std::uint64_t* splits);

/// The vectors that came back along a route, or the gradients that will go out along it.
struct RouteVectors {
  void* data;  ///< null if another route carries their sum
  int first_column;
  int columns;
};

/// A lookup's result or its gradient.
struct LookupValue {
  Matrix matrix;  ///< empty for a gradient that nothing depends on
  bool is_mean;
};

struct Pooled {
  const RouteVectors* routes;
  const LookupValue* values;
  Precision precision;
  RowShapes shapes;  ///< of the routes' vectors, and of where the values lie
};

/// Adds up each bag's vectors from all its shards.
void combine_vectors(Stream stream, const Routing& routing, const Pooled& pooled);
/// The reverse: gives each shard the gradient of the bags that it pooled.
void spread_gradients(Stream stream, const Routing& routing, const Pooled& pooled);

/// Adds to each weight's gradient those of the ids that had it, which lie in message order.
void collect_weight_gradients(Stream stream, const Routing& routing, int lookup,
                              const float* id_gradients, const Matrix& gradient);

}  // namespace sparsedist
