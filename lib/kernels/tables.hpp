#pragma once

// The kernels of the rank that holds the shards. Each covers all of its tables in one launch.

#include <cstdint>

#include "lib/kernels/matrix.hpp"
#include "lib/kernels/random.hpp"
#include "lib/kernels/sort.hpp"
#include "lib/kernels/update_rule.hpp"

namespace sparsedist {

/// Of items in ascending order of `start`, the last that starts at or before `position`.
template <class Item, class Start>
SPARSEDIST_INLINE const Item& last_starting_by(const Item* items, int count, Start Item::*start,
                                               Start position) {
  int low = 0;
  for (int high = count; high - low > 1;) {
    const int middle = (low + high) / 2;
    (items[middle].*start <= position ? low : high) = middle;
  }
  return items[low];
}

struct CompactView;

/// An index may give an id a row from `row_count` on. That is a row of the next view, which is the
/// shard's tail or, with no columns, stands for no row at all.
struct ShardView {
  Trainable rows;
  int dim;
  int rule;  ///< which of the model's optimisers updates it
  /// A rank numbers all its rows in one sequence, which is the key of the backward pass's sort.
  std::uint32_t first_key;
  std::uint32_t row_count;
  /// For a replica, whose update waits for the other ranks: [rows, dim + 1], the last column
  /// counting the ranks that touched the row.
  float* gradients;
  const CompactView* compact;  ///< in place of `rows`, for a compact table

  Bf16* rounded;               ///< in place of rows.weights, for a bf16 table
  const std::uint32_t* slots;  ///< behind a cache: where in these arrays each held row lies
  bool has_row_sums;           ///< whether rows.squares has one value a row
  // Where it lies in its table, and what a row starts with:
  int first_column;
  std::int64_t first_row;
  Random start;
  float bound;
  Random rounding;

  SPARSEDIST_INLINE std::int64_t slot_of(std::int64_t row) const {
    return slots ? slots[row] : row;
  }
  SPARSEDIST_INLINE const ShardView& tail() const { return this[1]; }
};

/// The keys that one route brought to a shard with an index.
struct RouteKeys {
  const void* index;  ///< the shard's view of it
  const std::uint32_t* keys;
  std::int64_t first;  ///< over all earlier routes
  std::int64_t count;
  const std::uint32_t* high_words;  ///< of 64-bit keys, or null

  SPARSEDIST_INLINE std::uint64_t key(std::int64_t j) const {
    return keys[j] | (high_words ? std::uint64_t{high_words[j]} << 32 : 0);
  }
};

struct Keys {
  const RouteKeys* routes;
  int route_count;
  std::int64_t count;
};

/// The message of one route (see routing.hpp) at its destination.
struct Segment {
  const ShardView* shard;
  const std::uint32_t* bag_ends;
  std::uint32_t* rows;
  const float* weights;  ///< or null
  float* weight_gradients;
  void* vectors;  ///< [bags, dim]: the pooled rows, and later their gradients
  std::int64_t bags;
  std::int64_t ids;
  std::int64_t first_bag;  ///< over all earlier segments
  std::int64_t first_id;
  const std::uint32_t *low_words, *high_words;  ///< of its keys, for a collision-free table

  SPARSEDIST_INLINE std::uint32_t bag_begin(std::int64_t bag) const {
    return bag == 0 ? 0 : bag_ends[bag - 1];
  }
};

struct Segments {
  const Segment* items;
  int count;
  std::int64_t bags;
  std::int64_t ids;
  bool weighted;
  Precision precision;
  RowShapes shapes;
  bool are_plain = true;  ///< all ids have fp32 rows, with no cache before them
  bool is_training = false;

  SPARSEDIST_INLINE const Segment& holding(std::int64_t bag) const {
    return last_starting_by(items, count, &Segment::first_bag, bag);
  }
};

void pool_rows(Stream stream, const Segments& segments);

/// For each id, its row times its bag's gradient.
void weight_gradients(Stream stream, const Segments& segments);

/// What a row gains from one of its appearances in the batch.
struct Use {
  const void* gradient;
  float weight;
};

/// The ids of a bag share one Use, unless they have weights.
inline std::int64_t use_count(const Segments& segments) {
  return segments.weighted ? segments.ids : segments.bags;
}

/// Lists every id as (its row's key, the index of its Use). The Uses begin at uses[first_use].
void list_uses(Stream stream, const Segments& segments, Pair* pairs, Use* uses,
               std::int64_t first_use);

struct Shards {
  const ShardView* items;
  int count;
  RowShapes shapes;
  int rule = 0;  ///< an update passes over the shards of other rules

  SPARSEDIST_INLINE const ShardView& holding(std::uint32_t key) const {
    return last_starting_by(items, count, &ShardView::first_key, key);
  }
};

/// That list, sorted by key.
struct SortedUses {
  const Pair* pairs;
  const Use* uses;
  std::int64_t count;
  Precision precision;

  SPARSEDIST_INLINE std::uint32_t key(std::int64_t i) const { return pairs[i].key(); }
  SPARSEDIST_INLINE const Use& use(std::int64_t i) const { return uses[pairs[i].value()]; }
};

struct UpdateScratch {
  KeyRuns runs;
  DeviceBuffer<float> partial_sums;
};

/// Sums each touched row's gradient and updates the row once, or for a replica stores the sum.
void update_rows(Stream stream, const UpdateRule& rule, const Shards& shards,
                 const SortedUses& sorted, UpdateScratch& scratch);

/// Updates the rows of a replica that any rank touched, and clears their gradients.
void update_replica(Stream stream, const UpdateRule& rule, const ShardView& replica);

namespace cpu {
void pool_rows(const Segments& segments);
void update_rows(const UpdateRule& rule, const Shards& shards, const SortedUses& sorted);
}  // namespace cpu

}  // namespace sparsedist
