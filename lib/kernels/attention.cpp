// As in FlashAttention, a softmax is kept up to date while the keys pass, and the backward pass
// computes the weights again. Each gradient has a pass of its own, so that one warp sums each row.

#include "lib/kernels/attention.hpp"

#include <cfloat>

#include "lib/kernels/attention_tiles.hpp"

namespace sparsedist {
namespace kernels {

/// Writes y; or, for a softmax's backward pass, reads it and writes only each row's totals.
template <class T>
struct AttendForward {
  Attention attention;
  HeadVectors<T> y, dy;
  RowTotals* totals = nullptr;  ///< [tokens, heads]

  HeadVectors<T> queries{attention.queries, attention.heads};
  HeadVectors<T> keys{attention.keys, attention.heads};
  HeadVectors<T> values{attention.values, attention.heads};
  HeadShares shares{attention};
  WarpMemory<T> memory{attention, 2};

  KOKKOS_FUNCTION void operator()(const Lanes& lanes, std::int64_t share) const {
    TileMeeting<T>& tiles = memory.meeting(lanes);
    shares.each_tile(share, [&](const HeadSpan& span, int top) {
      const SharedMatrix<T> own = queries.stage(lanes, memory.room(lanes, 0), span, top);
      memory.each_sum(lanes, y.width, [](float& sum, int, int) { sum = 0; });
      lanes.each(tile_side, [&](int r) { tiles.totals[r] = {-FLT_MAX, 0, 0}; });
      for (int left = 0; left <= top; left += tile_side) {
        tiles.prepare(lanes, attention, span, top, left);
        const SharedMatrix<T> others = keys.stage(lanes, memory.room(lanes, 1), span, left);
        multiply_tile<true>(lanes, tiles.dots, own, others, keys.width);
        weigh(lanes, tiles, top, left);
        if (!totals) add_values(lanes, tiles, span, top, left);
        lanes.sync();
      }
      totals ? store_totals(lanes, tiles, span, top) : store_outputs(lanes, tiles, span, top);
      lanes.sync();
    });
  }

  KOKKOS_FUNCTION bool is_softmax() const { return attention.weighting == Weighting::softmax; }

  /// Turns the dots into weights. A softmax's are relative to the row's peak so far.
  KOKKOS_FUNCTION void weigh(const Lanes& lanes, TileMeeting<T>& tiles, int top, int left) const {
    lanes.each(tile_cells, [&](int k) {
      const int i = top + k / tile_side, j = left + k % tile_side;
      const float z = j <= i ? tiles.logit(attention, tiles.dots[k], i, j) : -FLT_MAX;
      tiles.dots[k] = is_softmax() ? z : Silu(z).value;
    });
    if (!is_softmax()) return;
    // Each row starts at another column, and so in another bank.
    const auto cell = [&](int r, int c) { return tiles.dots[r * tile_side + (r + c) % tile_side]; };
    lanes.sync();
    lanes.each(tile_side, [&](int r) {
      float peak = tiles.totals[r].peak;
      for (int c = 0; c < tile_side; ++c) peak = fmaxf(peak, cell(r, c));
      tiles.rescales[r] = exponential(tiles.totals[r].peak - peak);
      tiles.totals[r].peak = peak;
    });
    lanes.sync();
    lanes.each(tile_cells, [&](int k) {
      tiles.dots[k] = exponential(tiles.dots[k] - tiles.totals[k / tile_side].peak);
    });
    lanes.sync();
    lanes.each(tile_side, [&](int r) {
      float sum = tiles.totals[r].sum * tiles.rescales[r];
      for (int c = 0; c < tile_side; ++c) sum += cell(r, c);
      tiles.totals[r].sum = sum;
    });
  }

  KOKKOS_FUNCTION void add_values(const Lanes& lanes, TileMeeting<T>& tiles, const HeadSpan& span,
                                  int top, int left) const {
    const SharedMatrix<T> weights = tiles.factors();
    lanes.each(tile_cells, [&](int k) {
      const int r = k / tile_side, c = k % tile_side;
      weights(r, c) = tiles.drops(attention, top + r, left + c) ? 0 : tiles.dots[k];
    });
    if (is_softmax())
      memory.each_sum(lanes, y.width, [&](float& sum, int r, int) { sum *= tiles.rescales[r]; });
    const SharedMatrix<T> staged = values.stage(lanes, memory.room(lanes, 1), span, left);
    if (left < top) return memory.add_product(lanes, staged, y.width);
    // A whole tile's product would let a later value that is not finite through its weight of zero.
    lanes.sync();
    memory.each_sum(lanes, y.width, [&](float& sum, int r, int c) {
      float part = 0;
      for (int j = 0; j <= r; ++j) part += weights(r, j) * staged(j, c);
      sum += part;
    });
  }

  KOKKOS_FUNCTION void store_outputs(const Lanes& lanes, const TileMeeting<T>& tiles,
                                     const HeadSpan& span, int top) const {
    const float scale = whole_output_scale(attention);
    memory.each_sum(lanes, y.width, [&](float sum, int r, int c) {
      if (top + r >= span.length || c >= y.width) return;
      y.at(span, top + r)[c] = scale * (is_softmax() ? sum / tiles.totals[r].sum : sum);
    });
  }

  KOKKOS_FUNCTION void store_totals(const Lanes& lanes, const TileMeeting<T>& tiles,
                                    const HeadSpan& span, int top) const {
    lanes.each(lesser(tile_side, span.length - top), [&](int r) {
      const T *output = y.at(span, top + r), *gradient = dy.at(span, top + r);
      float mean = 0;
      for (int c = 0; c < y.width; ++c) mean += output[c] * gradient[c];
      totals[(span.first_row + top + r) * attention.heads + span.head] = {
          tiles.totals[r].peak, tiles.totals[r].sum, mean};
    });
  }
};

enum class GradientOf { queries, keys, values };

/// A place's two vectors: a query and its output's gradient, or a key and its value. Their dots
/// with those of the other side give the logits, and the weights' gradients.
template <class T>
struct Side {
  HeadVectors<T> for_logits, for_gradients;
};

template <class T>
struct AttendBackward {
  Attention attention;
  GradientOf wanted;
  Side<T> own, other;
  HeadVectors<T> target;  ///< of width 0, if only the biases' gradients are wanted
  bool accumulate;
  const RowTotals* totals;  ///< of a softmax
  BiasParts parts;          ///< filled by the queries' pass

  HeadShares shares{attention};
  WarpMemory<T> memory{attention, wanted == GradientOf::values ? 2 : 3};

  KOKKOS_FUNCTION void operator()(const Lanes& lanes, std::int64_t share) const {
    TileMeeting<T>& tiles = memory.meeting(lanes);
    if (owns_queries())
      lanes.each(parts.columns(), [&](int c) { parts.by_distance(share)[c] = 0; });
    shares.each_tile(share, [&](const HeadSpan& span, int top) {
      memory.each_sum(lanes, target.width, [](float& sum, int, int) { sum = 0; });
      const int first = owns_queries() ? 0 : top, end = owns_queries() ? top + 1 : span.length;
      for (int left = first; left < end; left += tile_side) {
        SharedMatrix<T> staged = find_dots(lanes, tiles, span, top, left, left == first);
        find_factors(lanes, tiles, span, top, left);
        if (wanted == GradientOf::values)
          staged = other.for_gradients.stage(lanes, memory.room(lanes, 0), span, left);
        lanes.sync();
        if (owns_queries() && parts.distances > 0) add_by_distance(lanes, tiles, share, top - left);
        if (owns_queries() && parts.ages > 0) add_by_age(lanes, tiles, share);
        memory.add_product(lanes, staged, target.width);
        lanes.sync();
      }
      const float scale = wanted == GradientOf::values ? 1 : attention.logit_scale;
      memory.each_sum(lanes, target.width, [&](float sum, int r, int c) {
        if (top + r >= span.length || c >= target.width) return;
        T& cell = target.at(span, top + r)[c];
        cell = accumulate ? cell + scale * sum : scale * sum;
      });
    });
  }

  KOKKOS_FUNCTION bool owns_queries() const { return wanted == GradientOf::queries; }

  /// Those for the logits go to `dots`, and those for the gradients to `products`. Returns the
  /// other side's vectors for the logits, which are still staged.
  KOKKOS_FUNCTION SharedMatrix<T> find_dots(const Lanes& lanes, TileMeeting<T>& tiles,
                                            const HeadSpan& span, int top, int left,
                                            bool is_first) const {
    const int first_query = owns_queries() ? top : left;
    tiles.prepare(lanes, attention, span, first_query, owns_queries() ? left : top);
    lanes.each(totals ? lesser(tile_side, span.length - first_query) : 0, [&](int r) {
      tiles.totals[r] = totals[(span.first_row + first_query + r) * attention.heads + span.head];
    });
    const bool needs_gradients = wanted != GradientOf::values;
    const bool stages_own = is_first || (needs_gradients && memory.rooms() < 3);
    const auto multiply = [&](float* out, const HeadVectors<T>& ours, const HeadVectors<T>& theirs,
                              T* room) {
      if (stages_own) ours.stage(lanes, room, span, top);
      const SharedMatrix<T> staged = theirs.stage(lanes, memory.room(lanes, 0), span, left);
      multiply_tile<true>(lanes, out, SharedMatrix<T>{room, staged.stride}, staged, ours.width);
      return staged;
    };
    if (needs_gradients)
      multiply(tiles.products, own.for_gradients, other.for_gradients, memory.room(lanes, 2));
    return multiply(tiles.dots, own.for_logits, other.for_logits, memory.room(lanes, 1));
  }

  /// The weights for the values' pass, and else the logits' gradients. `dots` gets them unrounded.
  KOKKOS_FUNCTION void find_factors(const Lanes& lanes, TileMeeting<T>& tiles, const HeadSpan& span,
                                    int top, int left) const {
    const float output_scale = whole_output_scale(attention);
    const auto factor = [&](int k, int i, int j) {
      const float z = tiles.logit(attention, tiles.dots[k], i, j);
      const float scale = tiles.drops(attention, i, j) ? 0 : output_scale;
      if (!totals) {
        const Silu silu(z);
        return scale * (wanted == GradientOf::values ? silu.value : silu.slope * tiles.products[k]);
      }
      const RowTotals& row = tiles.totals[i % tile_side];
      const float weight = exponential(z - row.peak) / row.sum;
      return weight *
             (wanted == GradientOf::values ? scale : scale * tiles.products[k] - row.mean_gradient);
    };
    lanes.each(tile_cells, [&](int k) {
      const int r = k / tile_side, c = k % tile_side;
      const int i = owns_queries() ? top + r : left + c, j = owns_queries() ? left + c : top + r;
      tiles.factors()(r, c) = tiles.dots[k] = j <= i && i < span.length ? factor(k, i, j) : 0;
      if (parts.ages > 0) tiles.buckets[k] = tiles.bucket(i, j);
    });
  }

  /// A lane sums a diagonal. `middle` is the distance along the tile's main one.
  KOKKOS_FUNCTION void add_by_distance(const Lanes& lanes, const TileMeeting<T>& tiles,
                                       std::int64_t share, int middle) const {
    float* sums = parts.by_distance(share);
    const int last = parts.distances - 1;
    lanes.each(2 * tile_side - 1, [&](int diagonal) {
      const int below = diagonal - (tile_side - 1);
      if (middle + below < 0 || middle + below >= last) return;
      float sum = 0;
      for (int r = below > 0 ? below : 0; r < lesser(tile_side, tile_side + below); ++r)
        sum += tiles.dots[r * tile_side + r - below];
      sums[middle + below] += sum;
    });
    if (middle + tile_side <= last) return;
    const float beyond = lanes.sum(tile_cells, [&](int k) {
      return middle + k / tile_side - k % tile_side >= last ? tiles.dots[k] : 0;
    });
    lanes.each(1, [&](int) { sums[last] += beyond; });
  }

  /// Times ascend, so two corners bound the tile's buckets, which are mostly few.
  KOKKOS_FUNCTION void add_by_age(const Lanes& lanes, const TileMeeting<T>& tiles,
                                  std::int64_t share) const {
    const int youngest = tiles.bucket(0, tile_side - 1), oldest = tiles.bucket(tile_side - 1, 0);
    for (int bucket = youngest; bucket <= oldest; ++bucket) {
      const float sum = lanes.sum(
          tile_cells, [&](int k) { return tiles.buckets[k] == bucket ? tiles.dots[k] : 0; });
      lanes.each(1, [&](int) { parts.by_age(share)[bucket] += sum; });
    }
  }
};

template <class Pass>
void run_pass(Stream stream, const char* name, const Pass& pass) {
  for_each_staged_row(stream, name, pass.shares.count, pass.memory.bytes(), pass);
}

template <class T>
BiasParts attend_backward(Stream stream, const Attention& attention, const AttentionGradients& to,
                          const Matrix& dy, const Matrix& y, Scratch& scratch) {
  const auto heads = [&](const Matrix& matrix) { return HeadVectors<T>(matrix, attention.heads); };
  BiasParts parts(attention, to);
  parts.rows = HeadShares(attention).count;
  const std::int64_t part_floats = parts.rows * parts.columns();
  scratch.reset(part_floats +
                attention.tokens.count * attention.heads * sizeof(RowTotals) / sizeof(float));
  parts.data = scratch.data();

  RowTotals* totals = nullptr;
  if (attention.weighting == Weighting::softmax) {
    totals = reinterpret_cast<RowTotals*>(scratch.data() + part_floats);
    run_pass(stream, "attend", AttendForward<T>{attention, heads(y), heads(dy), totals});
  }
  const Side<T> asking{heads(attention.queries), heads(dy)};
  const Side<T> asked{heads(attention.keys), heads(attention.values)};
  const auto run = [&](GradientOf wanted, const Side<T>& own, const Side<T>& other,
                       const Target& target) {
    run_pass(
        stream, "attend_backward",
        AttendBackward<T>{attention, wanted, own, other, heads(target.data ? target : Target{}),
                          target.accumulate, totals, parts});
  };
  if (to.queries.data || parts.columns() > 0) run(GradientOf::queries, asking, asked, to.queries);
  if (to.keys.data) run(GradientOf::keys, asked, asking, to.keys);
  if (to.values.data) run(GradientOf::values, asked, asking, to.values);
  return parts;
}

/// Of `count` sums, those beyond the parts' columns are zero.
void sum_bias_parts(Stream stream, float* sums, int count, const Matrix& parts) {
  const Cells<float> cells(parts);
  for_each_row(
      stream, "sum_bias_parts", sums ? count : 0, warp_lanes,
      KOKKOS_LAMBDA(const Lanes& lanes, std::int64_t c) {
        const int rows = c < parts.columns ? parts.rows : 0;
        const float sum = lanes.sum(rows, [&](int r) { return cells(r, c); });
        lanes.each(1, [&](int) { sums[c] = sum; });
      });
}

template <class T>
void clear_rows_from(Stream stream, const Matrix& matrix, std::int64_t first) {
  const Cells<T> cells(matrix);
  for_each_cell(
      stream, "clear_spare_rows", matrix.rows - first, matrix.columns,
      KOKKOS_LAMBDA(std::int64_t r, int c) { cells(first + r, c) = 0.F; });
}

void clear_spare_rows(Stream stream, const Target& target, const Tokens& tokens) {
  if (!target.data || target.accumulate) return;
  with_element(target.precision,
               [&]<class T>(T) { clear_rows_from<T>(stream, target, tokens.count); });
}

}  // namespace kernels

void attend(Stream stream, const Attention& attention, const Matrix& y, Scratch& scratch) {
  kernels::clear_spare_rows(stream, {y}, attention.tokens);
  if (attention.tokens.count == 0) return;
  if (kernel_set() != KernelSet::portable) return cpu::attend(attention, y, scratch);
  with_element(y.precision, [&]<class T>(T) {
    const kernels::HeadVectors<T> outputs(y, attention.heads);
    kernels::run_pass(stream, "attend", kernels::AttendForward<T>{attention, outputs, outputs});
  });
}

void attend_backward(Stream stream, const Attention& attention, const AttentionGradients& to,
                     const Matrix& dy, const Matrix& y, Scratch& scratch) {
  for (const Target& target : {to.queries, to.keys, to.values})
    kernels::clear_spare_rows(stream, target, attention.tokens);
  BiasParts parts(attention, to);
  if (attention.tokens.count > 0 && kernel_set() != KernelSet::portable) {
    parts = cpu::attend_backward(attention, to, dy, scratch);
  } else if (attention.tokens.count > 0) {
    with_element(dy.precision, [&]<class T>(T) {
      parts = kernels::attend_backward<T>(stream, attention, to, dy, y, scratch);
    });
  }
  const Matrix all{parts.data, parts.rows, parts.columns(), parts.columns()};
  kernels::sum_bias_parts(stream, to.by_distance, attention.distances,
                          all.slice(0, parts.distances));
  kernels::sum_bias_parts(stream, to.by_age, age_buckets,
                          all.slice(parts.data ? parts.distances : 0, parts.ages));
}

}  // namespace sparsedist
