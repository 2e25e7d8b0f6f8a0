#pragma once

// Reading, starting and updating a row of any kind of shard. W is a float or a pack of them, and
// c counts such cells.

#include "lib/kernels/tables.hpp"

namespace sparsedist {

template <class W>
using RoundedCell = Packed<Bf16, numbers_in<W>>;

template <class W>
SPARSEDIST_INLINE W own_cell(const ShardView& shard, std::int64_t row, int c) {
  const std::int64_t i = shard.slot_of(row) * (shard.dim / numbers_in<W>)+c;
  if (shard.rounded) return on_device(reinterpret_cast<const RoundedCell<W>*>(shard.rounded))[i];
  return on_device(reinterpret_cast<const W*>(shard.rows.weights))[i];
}

/// What an id without a row reads in training, and so starts with if it gets one: its row of the
/// tail, or else what it would start with in a table with a row for every id.
template <class W>
SPARSEDIST_INLINE W stranger_cell(const ShardView& shard, bool has_tail, std::uint64_t id,
                                  std::int64_t tail_row, int c) {
  const int first = c * numbers_in<W>;
  if (has_tail) return first < shard.tail().dim ? own_cell<W>(shard.tail(), tail_row, c) : W(0.F);
  return generate<W>([&](int i) {
    const float value = shard.start.at(id).symmetric(shard.first_column + first + i, shard.bound);
    return shard.rounded ? float{Bf16(value)} : value;
  });
}

SPARSEDIST_INLINE std::uint64_t key_of(const Segment& segment, std::int64_t j) {
  return std::uint64_t{segment.high_words[j]} << 32 | segment.low_words[j];
}

/// Of a segment's j-th id. Outside training, one with no row and no tail reads zeros.
template <class W>
SPARSEDIST_INLINE W cell_of_id(const Segment& segment, bool is_training, std::int64_t j, int c) {
  const ShardView& shard = *segment.shard;
  const std::uint32_t row = segment.rows[j];
  if (row < shard.row_count) return own_cell<W>(shard, row, c);
  if (shard.tail().dim > 0) return stranger_cell<W>(shard, true, 0, row - shard.row_count, c);
  if (!is_training) return 0.F;
  return stranger_cell<W>(shard, false, key_of(segment, j), 0, c);
}

/// Writes a whole row of stranger_cell, in loops that a CPU vectorises.
template <class T, class AnyLanes>
SPARSEDIST_INLINE void write_stranger(const AnyLanes& lanes, const ShardView& shard, bool has_tail,
                                      std::uint64_t id, std::int64_t tail_row, T* row) {
  if (has_tail) {
    const int width = shard.tail().dim;
    lanes.each(width, [&](int c) { row[c] = own_cell<float>(shard.tail(), tail_row, c); });
    return lanes.each(shard.dim - width, [&](int c) { row[width + c] = 0.F; });
  }
  const Random start = shard.start.at(id);
  const int first = shard.first_column;
  const float bound = shard.bound;
  if (shard.rounded) {
    lanes.each(shard.dim, [&](int c) { row[c] = Bf16(start.symmetric(first + c, bound)); });
  } else {
    lanes.each(shard.dim, [&](int c) { row[c] = start.symmetric(first + c, bound); });
  }
}

/// Gives a row what its new id has been reading, and fresh optimiser state.
template <class AnyLanes>
SPARSEDIST_INLINE void start_row(const AnyLanes& lanes, const ShardView& shard, std::int64_t row,
                                 bool has_tail, std::uint64_t id, std::int64_t tail_row) {
  const std::int64_t slot = shard.slot_of(row), first = slot * shard.dim;
  if (shard.rounded) {
    write_stranger(lanes, shard, has_tail, id, tail_row, shard.rounded + first);
  } else {
    write_stranger(lanes, shard, has_tail, id, tail_row, shard.rows.weights + first);
  }
  const auto clear = [&](float* state, int width) {
    if (state) lanes.each(width, [&](int c) { state[slot * width + c] = 0; });
  };
  clear(shard.rows.momentum, shard.dim);
  clear(shard.rows.squares, shard.has_row_sums ? 1 : shard.dim);
}

/// One of the two nearest bf16 numbers, so that the mean is the value. `chance` is on (0, 1).
SPARSEDIST_INLINE float round_at_random(float value, float chance) {
  const auto noise = static_cast<std::uint32_t>(static_cast<std::int32_t>(chance * 0x1p16F));
  return bits_as<float>((bits_as<std::uint32_t>(value) + noise) & 0xffff0000);
}

/// It depends on the row's place in its table, and so not on the layout or on a cache.
SPARSEDIST_INLINE Random rounding_of(const UpdateRule& rule, const ShardView& shard,
                                     std::int64_t row) {
  return shard.rounding.at(rule.update).at(shard.first_row + row);
}

/// UpdateRule::apply for a bf16 table.
template <OptimizerType Type, class W>
SPARSEDIST_INLINE void update_rounded(const UpdateRule& rule, const ShardView& shard,
                                      Random rounding, std::int64_t slot, int c, W gradient,
                                      UpdateRule::Step step) {
  const std::int64_t i = slot * (shard.dim / numbers_in<W>)+c;
  RoundedCell<W>& stored = on_device(reinterpret_cast<RoundedCell<W>*>(shard.rounded))[i];
  const W moved = rule.moved<Type>(W(stored), shard.rows, i, gradient, step);
  stored = generate<W>([&](int n) {
    return round_at_random(number_of(moved, n),
                           rounding.uniform(shard.first_column + c * numbers_in<W> + n));
  });
}

}  // namespace sparsedist
