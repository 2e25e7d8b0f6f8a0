#include "lib/kernels/row_cache.hpp"

#include "lib/kernels/cpu/prefetch.hpp"
#include "lib/kernels/each_key.hpp"

namespace sparsedist {
namespace kernels {

/// In place of a row's slot, between the two parts of a hold.
constexpr std::uint32_t wanted = not_cached - 1;

/// Only the device knows how many there are, so a GPU launches for the most.
std::int64_t moves_to_launch(const Hold& hold) {
  return space_is_host ? hold.counts[0] : hold.most_moves;
}

/// `own` is `view` in the hold's list.
KOKKOS_INLINE_FUNCTION void want_row(const Hold& hold, const CacheView& view, const void* own,
                                     std::uint32_t row) {
  const std::uint32_t slot = load_relaxed(view.slots[row]);
  if (slot < wanted) {
    store_relaxed(view.stamps[slot], 2 * hold.number + 1);
  } else if (slot == not_cached && replace_if(on_device(view.slots)[row], not_cached, wanted)) {
    const auto number = static_cast<std::uint32_t>(static_cast<const CacheView*>(own) - hold.views);
    hold.moves[take_turn(hold.counts[0])] = {number, not_cached, row, not_cached};
  }
}

/// The clock's first round spares a slot that was hit since the last, and its second only those of
/// this hold. A row that is used once is never hit, and so leaves first.
KOKKOS_INLINE_FUNCTION std::uint32_t claim_slot(const CacheView& view, std::uint32_t hold) {
  const std::uint64_t slots = view.slot_count;
  for (std::uint64_t turn = 0; (turn = take_turn(on_device(view.hand)->turns)) < 2 * slots;) {
    const std::uint64_t slot = (view.hand->slot + turn) % slots;
    std::uint32_t& word = on_device(view.stamps)[slot];
    const std::uint32_t stamp = load_relaxed(word);
    if ((stamp | 1) == 2 * hold + 1) continue;
    if (stamp % 2 == 1 && turn < slots) {
      replace_if(word, stamp, stamp - 1);
    } else if (replace_if(word, stamp, 2 * hold) || replace_if(word, stamp & ~1U, 2 * hold)) {
      return slot;  // the second try is for a slot that was spared meanwhile
    }
  }
  return not_cached;
}

KOKKOS_INLINE_FUNCTION void evict(const Hold& hold, const CacheView& view, RowMove& move) {
  const std::uint32_t old = view.rows[move.slot];
  view.rows[move.slot] = move.row;
  if (old != not_cached) view.slots[old] = not_cached;
  if (view.is_trained) move.evicted = old;
  if (!view.records) move.parcel = take_turn(hold.counts[1]);
}

template <class Word>
KOKKOS_INLINE_FUNCTION void copy_words(const Lanes& lanes, std::byte* to, const std::byte* from,
                                       int bytes) {
  lanes.each(bytes / sizeof(Word), [&](int i) {
    reinterpret_cast<Word*>(to)[i] = reinterpret_cast<const Word*>(from)[i];
  });
}

enum class Way { out, in };

/// A lane takes the same words both ways, so it need not wait for the others between the two.
KOKKOS_INLINE_FUNCTION void copy_record(const Lanes& lanes, const CacheView& view, Way way,
                                        std::int64_t slot, std::byte* record) {
  for (const RecordField& field : view.fields) {
    if (field.bytes == 0) continue;
    std::byte *cached = field.cached + slot * field.bytes, *stored = record + field.offset;
    std::byte *to = way == Way::in ? cached : stored, *from = way == Way::in ? stored : cached;
    if (space_is_host) {
      memcpy(to, from, field.bytes);
    } else if (field.bytes % 4 == 0) {
      copy_words<std::uint32_t>(lanes, to, from, field.bytes);
    } else {
      copy_words<std::uint16_t>(lanes, to, from, field.bytes);
    }
  }
}

KOKKOS_INLINE_FUNCTION std::byte* record_of(const CacheView& view, std::int64_t row) {
  return view.records + row * view.record_bytes;
}

KOKKOS_INLINE_FUNCTION std::byte* parcel_of(const Hold& hold, const RowMove& move) {
  return hold.parcels + move.parcel * hold.parcel_bytes;
}

/// So that a CPU waits for several records at once.
KOKKOS_INLINE_FUNCTION void prefetch_records([[maybe_unused]] const Hold& hold,
                                             [[maybe_unused]] std::int64_t i) {
#ifndef __CUDA_ARCH__
  const RowMove& move = hold.moves[lesser<std::int64_t>(i + 6, hold.counts[0] - 1)];
  const CacheView& view = hold.views[move.view];
  for (const std::uint32_t row : {move.row, move.evicted}) {
    if (view.records && row != not_cached)
      cpu::prefetch_row(record_of(view, row), view.record_bytes);
  }
  for (const RecordField& field : view.fields) {
    if (move.slot != not_cached)
      cpu::prefetch_row(field.cached + std::int64_t{move.slot} * field.bytes, field.bytes);
  }
#endif
}

}  // namespace kernels

void clear_cache(Stream stream, const CacheView& view) {
  for_each(
      stream, "clear_cache", view.row_count, KOKKOS_LAMBDA(std::int64_t i) {
        view.slots[i] = not_cached;
        if (i < view.slot_count) view.rows[i] = not_cached, view.stamps[i] = 0;
      });
}

Keys one_route(Stream stream, const RouteKeys& route, RouteKeys* memory) {
  for_each(
      stream, "one_route", 1, KOKKOS_LAMBDA(std::int64_t) { *memory = route; });
  return {memory, 1, route.count};
}

void want_rows(Stream stream, const Hold& hold, const Keys& keys) {
  for_each_key<CacheView>(
      stream, "want_rows", keys,
      KOKKOS_LAMBDA(const CacheView& view, const RouteKeys& route, std::int64_t j) {
        prefetch_for_later(view.slots, route.keys, j, route.count);
        if (route.keys[j] < view.row_count)
          kernels::want_row(hold, view, route.index, route.keys[j]);
      });
}

void want_touched_rows(Stream stream, const Hold& hold, int view, const ShardView& replica) {
  const float* marks = replica.gradients + replica.dim;
  const int stride = replica.dim + 1;
  for_each(
      stream, "want_touched_rows", replica.row_count, KOKKOS_LAMBDA(std::int64_t row) {
        if (marks[row * stride] != 0)
          kernels::want_row(hold, hold.views[view], hold.views + view, row);
      });
}

void place_wanted_rows(Stream stream, const Hold& hold) {
  for_each(
      stream, "place_wanted_rows", kernels::moves_to_launch(hold), KOKKOS_LAMBDA(std::int64_t i) {
        if (i >= hold.counts[0]) return;
        RowMove& move = hold.moves[i];
        const CacheView& view = hold.views[move.view];
        view.slots[move.row] = move.slot = kernels::claim_slot(view, hold.number);
        if (move.slot != not_cached) return kernels::evict(hold, view, move);
        if (hold.is_hint) return;
        view.slots[move.row] = view.slot_count;
        take_turn(on_device(view.hand)->unplaced);
      });
  for_each(
      stream, "rest_clock_hands", hold.view_count, KOKKOS_LAMBDA(std::int64_t v) {
        const CacheView& view = hold.views[v];
        const ClockHand hand = *view.hand;
        if (hand.unplaced > 0 && *view.needed == 0) *view.needed = view.slot_count + hand.unplaced;
        *view.hand = {(hand.slot + hand.turns) % view.slot_count, 0, 0};
      });
}

void vacate_slots(Stream stream, const Hold& hold, int view, std::int64_t first) {
  for_each(
      stream, "vacate_slots", hold.most_moves, KOKKOS_LAMBDA(std::int64_t i) {
        const auto slot = static_cast<std::uint32_t>(first + i);
        hold.views[view].stamps[slot] = 0;
        if (hold.views[view].rows[slot] == not_cached) return;
        RowMove& move = hold.moves[take_turn(hold.counts[0])];
        move = {static_cast<std::uint32_t>(view), slot, not_cached, not_cached};
        kernels::evict(hold, hold.views[view], move);
      });
}

void move_rows(Stream stream, const Hold& hold) {
  for_each_row(
      stream, "move_rows", kernels::moves_to_launch(hold), warp_lanes,
      KOKKOS_LAMBDA(const Lanes& lanes, std::int64_t i) {
        using kernels::Way;
        if (i >= hold.counts[0] || hold.moves[i].slot == not_cached) return;
        if (space_is_host) kernels::prefetch_records(hold, i);
        const RowMove move = hold.moves[i];
        const CacheView& view = hold.views[move.view];
        if (!view.records) {
          std::byte* parcel = kernels::parcel_of(hold, move);
          lanes.each(1, [&](int) { *reinterpret_cast<RowMove*>(parcel) = move; });
          if (move.evicted != not_cached)
            kernels::copy_record(lanes, view, Way::out, move.slot, parcel + sizeof move);
          return;
        }
        if (move.evicted != not_cached) {
          kernels::copy_record(lanes, view, Way::out, move.slot,
                               kernels::record_of(view, move.evicted));
        }
        if (move.row != not_cached)
          kernels::copy_record(lanes, view, Way::in, move.slot, kernels::record_of(view, move.row));
      });
}

void unpack_parcels(Stream stream, const Hold& hold) {
  for_each_row(
      stream, "unpack_parcels", kernels::moves_to_launch(hold), warp_lanes,
      KOKKOS_LAMBDA(const Lanes& lanes, std::int64_t i) {
        if (i >= hold.counts[0]) return;
        const RowMove move = hold.moves[i];
        const CacheView& view = hold.views[move.view];
        if (view.records || move.slot == not_cached || move.row == not_cached) return;
        kernels::copy_record(lanes, view, kernels::Way::in, move.slot,
                             kernels::parcel_of(hold, move) + sizeof move);
      });
}

}  // namespace sparsedist
