#pragma once

// What the portable attention's passes are made of. A warp owns a tile's worth of a head's places,
// and sums their results in shared memory while it meets the other places tile by tile.

#include "lib/kernels/attention_terms.hpp"
#include "lib/kernels/tile.hpp"

namespace sparsedist::kernels {

/// One head of one sequence.
struct HeadSpan {
  std::int64_t sequence;
  std::int64_t first_row;
  int length;
  int head;
};

/// Divides the work among warps. Those of a head take its tiles in turn, which evens out the
/// triangle.
struct HeadShares {
  explicit HeadShares(const Attention& attention)
      : offsets(attention.tokens.offsets), heads(attention.heads) {
    const std::int64_t all_heads = attention.tokens.sequences * heads;
    const std::int64_t enough_warps = divide_up(kernel_limits.most_teams, 4);
    per_head =
        lesser(divide_up(enough_warps, all_heads), divide_up(attention.tokens.longest, tile_side));
    count = all_heads * per_head;
  }

  /// Calls f(head, the tile's first place) for each tile of a share.
  template <class F>
  KOKKOS_FUNCTION void each_tile(std::int64_t share, const F& f) const {
    const std::int64_t sequence = share / per_head / heads;
    const HeadSpan span{sequence, offsets[sequence],
                        static_cast<int>(offsets[sequence + 1] - offsets[sequence]),
                        static_cast<int>(share / per_head % heads)};
    for (int top = share % per_head * tile_side; top < span.length; top += per_head * tile_side)
      f(span, top);
  }

  const std::int64_t* offsets;
  int heads;
  int per_head;
  std::int64_t count;
};

/// A matrix of tokens, with its heads side by side.
template <class T>
class HeadVectors {
 public:
  HeadVectors(const Matrix& matrix, int heads)
      : width(matrix.columns / heads),
        cells_(matrix),
        is_packed_(RowShapes(matrix, width).fit_packs_of(pack_size<T>)) {}

  KOKKOS_FUNCTION T* at(const HeadSpan& span, int place) const {
    return cells_.row(span.first_row + place) + span.head * width;
  }

  /// Copies a tile's worth of places into shared memory, padded with zeros.
  KOKKOS_FUNCTION SharedMatrix<T> stage(const Lanes& lanes, T* room, const HeadSpan& span,
                                        int top) const {
    const SharedMatrix<T> staged{room, SharedMatrix<T>::stride_for(width)};
    if (is_packed_) {  // NOLINT(bugprone-branch-clone): on a CPU, a pack is one number
      copy<Packed<T, pack_size<T>>>(lanes, staged, span, top);
    } else {
      copy<T>(lanes, staged, span, top);
    }
    return staged;
  }

  int width;

 private:
  template <class E>
  KOKKOS_FUNCTION void copy(const Lanes& lanes, SharedMatrix<T> to, const HeadSpan& span,
                            int top) const {
    constexpr int n = numbers_in<E>;
    const int cells = round_up(width, tile_side) / n;
    lanes.each(tile_side * cells, [&](int k) {
      const int r = k / cells;
      const int c = k % cells * n;
      E cell = 0.F;
      if (top + r < span.length && c < width)
        cell = *reinterpret_cast<const E*>(at(span, top + r) + c);
      *reinterpret_cast<E*>(&to(r, c)) = cell;
    });
  }

  Cells<T> cells_;
  bool is_packed_;
};

/// What a softmax knows of a query's row.
struct RowTotals {
  float peak;           ///< the largest logit
  float sum;            ///< of exp(logit - peak)
  float mean_gradient;  ///< of the weights, weighted by them
};

/// Where a tile of queries meets a tile of keys, at the start of a warp's shared memory.
template <class T>
struct alignas(32) TileMeeting {
  float dots[tile_cells];
  float products[tile_cells];
  T factor_cells[tile_side * SharedMatrix<T>::stride_for(tile_side)];
  double query_times[tile_side], key_times[tile_side];
  Random dropouts[tile_side];
  RowTotals totals[tile_side];
  float rescales[tile_side];
  std::uint8_t buckets[tile_cells];

  /// What the other places' vectors are multiplied by, with a row for each own place.
  KOKKOS_FUNCTION SharedMatrix<T> factors() {
    return {factor_cells, SharedMatrix<T>::stride_for(tile_side)};
  }

  /// Loads what the functions below need, for the tiles that start at these places.
  KOKKOS_FUNCTION void prepare(const Lanes& lanes, const Attention& attention, const HeadSpan& span,
                               int first_query, int first_key) {
    lanes.each(tile_side, [&](int r) {
      const int i = lesser(first_query + r, span.length - 1);
      const int j = lesser(first_key + r, span.length - 1);
      if (attention.dropout > 0) dropouts[r] = dropout_of(attention, span.first_row + i, span.head);
      if (!attention.by_age) return;
      query_times[r] = time_at(attention, span.sequence, i);
      key_times[r] = time_at(attention, span.sequence, j);
    });
  }

  KOKKOS_FUNCTION int bucket(int i, int j) const {
    return age_bucket(query_times[i % tile_side] - key_times[j % tile_side]);
  }

  KOKKOS_FUNCTION float logit(const Attention& attention, float dot, int i, int j) const {
    float z = attention.logit_scale * dot;
    if (attention.by_distance) z += attention.by_distance[lesser(i - j, attention.distances - 1)];
    if (attention.by_age) z += attention.by_age[bucket(i, j)];
    return z;
  }

  KOKKOS_FUNCTION bool drops(const Attention& attention, int i, int j) const {
    return attention.dropout > 0 && dropouts[i % tile_side].uniform(j) < attention.dropout;
  }
};

/// A warp's shared memory: a meeting, the own places' sums, and rooms for staged vectors.
template <class T>
class WarpMemory {
 public:
  /// If three rooms do not fit, the last two are one.
  WarpMemory(const Attention& attention, int rooms) {
    const int widest = std::max(attention.keys.columns, attention.values.columns) / attention.heads;
    first_room_ = sizeof(TileMeeting<T>) + round_up(widest, tile_side) * tile_side * sizeof(float);
    room_bytes_ = SharedMatrix<T>::bytes_for(tile_side, widest);
    rooms_ = lesser(rooms, (most_shared_bytes - first_room_) / room_bytes_);
  }

  int bytes() const { return first_room_ + rooms_ * room_bytes_; }
  KOKKOS_FUNCTION int rooms() const { return rooms_; }

  KOKKOS_FUNCTION static TileMeeting<T>& meeting(const Lanes& lanes) {
    return *reinterpret_cast<TileMeeting<T>*>(lanes.shared());
  }
  KOKKOS_FUNCTION T* room(const Lanes& lanes, int number) const {
    return reinterpret_cast<T*>(lanes.shared() + first_room_ +
                                lesser(number, rooms_ - 1) * room_bytes_);
  }

  /// Calls f(sum, row, column) for a tile of the sums. A sum always has the same lane.
  template <class F>
  KOKKOS_FUNCTION static void each_sum_from(const Lanes& lanes, int left, const F& f) {
    float* sums = reinterpret_cast<float*>(&meeting(lanes) + 1) + left * tile_side;
    lanes.each(tile_cells, [&](int k) { f(sums[k], k / tile_side, left + k % tile_side); });
  }
  template <class F>
  KOKKOS_FUNCTION static void each_sum(const Lanes& lanes, int width, const F& f) {
    for (int left = 0; left < width; left += tile_side) each_sum_from(lanes, left, f);
  }

  /// sums += the meeting's factors x vectors.
  KOKKOS_FUNCTION static void add_product(const Lanes& lanes, SharedMatrix<T> vectors, int width) {
    TileMeeting<T>& tiles = meeting(lanes);
    for (int left = 0; left < width; left += tile_side) {
      multiply_tile<false>(lanes, tiles.products, tiles.factors(), vectors.from(0, left),
                           tile_side);
      each_sum_from(lanes, left, [&](float& sum, int r, int c) {
        sum += tiles.products[r * tile_side + c - left];
      });
    }
  }

 private:
  int first_room_;
  int room_bytes_;
  int rooms_;
};

}  // namespace sparsedist::kernels
