#pragma once

// The kernels of a cache of rows. A *hold* brings some rows in, and keeps them until the next one.
// Which slot a row gets depends on the threads' order, and no result depends on that.

#include <cstddef>

#include "lib/kernels/tables.hpp"

namespace sparsedist {

/// In place of a row's slot, or of a slot's row.
inline constexpr std::uint32_t not_cached = UINT32_MAX;

/// The hand of a cache's clock, and what the present hold has done with it.
struct ClockHand {
  std::uint64_t slot;
  std::uint64_t turns;
  std::uint64_t unplaced;  ///< rows that found no slot
};

/// Outside the cache, a row is one record: its weights, and then its optimiser's state.
struct RecordField {
  std::byte* cached;  ///< an array with `bytes` for each slot
  int bytes;          ///< even, and 0 for a field that does not exist
  int offset;
};

struct CacheView {
  std::uint32_t row_count;
  std::uint32_t slot_count;  ///< there is one more, for the rows of a hold that does not fit
  std::uint32_t* slots;      ///< by row
  std::uint32_t* rows;       ///< by slot
  /// By slot: twice the number of its last hold, plus 1 if it was hit since the hand last passed.
  std::uint32_t* stamps;
  ClockHand* hand;
  std::uint64_t* needed;  ///< in pinned memory: the slots of the first hold that did not fit

  RecordField fields[3];
  int record_bytes;
  bool is_trained;     ///< so a row is written back as it leaves
  std::byte* records;  ///< in pinned memory; null if they are in a file
};

/// One row comes into a slot and another leaves it. Either may be `not_cached`.
struct RowMove {
  std::uint32_t view;
  std::uint32_t slot;
  std::uint32_t row;
  std::uint32_t evicted;
  std::uint32_t parcel;  ///< its place among those that the host must make
};

struct Hold {
  const CacheView* views;
  int view_count;
  std::uint32_t number;
  bool is_hint;  ///< then rows that do not fit are left out

  std::int64_t most_moves;
  RowMove* moves;
  std::uint32_t* counts;  ///< of the moves, and of the parcels; they start at 0
  /// In pinned memory, for records in a file: each a RowMove, and then room for a record.
  std::byte* parcels;
  std::int64_t parcel_bytes;
};

void clear_cache(Stream stream, const CacheView& view);
/// Writes the route to `memory` in the stream's order, so that the host need not keep it.
Keys one_route(Stream stream, const RouteKeys& route, RouteKeys* memory);

// The rows to hold. Here a key is a row; one past the shard's is ignored.
void want_rows(Stream stream, const Hold& hold, const Keys& keys);
/// Those of a replica that have a gradient.
void want_touched_rows(Stream stream, const Hold& hold, int view, const ShardView& replica);
/// Then gives slots to those that lack one.
void place_wanted_rows(Stream stream, const Hold& hold);
/// In place of all that: empties the slots from `first` on, one for each possible move.
void vacate_slots(Stream stream, const Hold& hold, int view, std::int64_t first);

/// Makes the moves, or for a file fills the parcels with the rows that leave.
void move_rows(Stream stream, const Hold& hold);
/// Once the host has exchanged those for the rows that come.
void unpack_parcels(Stream stream, const Hold& hold);

}  // namespace sparsedist
