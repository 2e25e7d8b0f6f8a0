// A thread takes one head of one sequence at a time, and goes down its triangle strip by strip. A
// strip holds whole rows, so the softmax needs no second pass, and one thread sums each gradient.

#include <omp.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "lib/kernels/attention_terms.hpp"
#include "lib/kernels/cpu/strip_cells.hpp"

namespace sparsedist::cpu {
namespace {

/// Neighbouring cells mostly share a bucket, and would each wait for the sum before.
constexpr int sums_per_bucket = 8;

/// A thread's arrays. Made without memory, it only counts their floats.
struct Workspace {
  Workspace(const Attention& attention, float* memory)
      : key_width(attention.keys.columns / attention.heads),
        value_width(attention.values.columns / attention.heads),
        places(round_up<int>(attention.tokens.longest, padding)),
        start(memory) {}

  template <class T = float>
  PaddedRows<T> take(int rows, int columns) {
    const std::int64_t stride = round_up(columns, padding);
    T* data = start ? reinterpret_cast<T*>(start + floats) : nullptr;
    floats += rows * stride * sizeof(T) / sizeof(float);
    return {data, stride};
  }

  int key_width, value_width, places;
  float* start;
  std::int64_t floats = 0;
  /// An odd number of cache lines, so that a column's cells fall in different sets.
  int across = places | padding;

  FloatRows keys = take(places, key_width), values = take(places, value_width);
  FloatRows keys_transposed = take(keys.stride, across);
  FloatRows queries = take(Strip::most_rows, key_width);
  FloatRows results = take(Strip::most_rows, std::max(key_width, value_width));
  FloatRows weights = take(Strip::most_rows, across);  ///< at first, the logits
  /// From the longest distance to 0, so that a row's are in order.
  float* by_distance = take(1, places + padding).data;
  double* times = take<double>(1, places).data;
  PaddedRows<int> buckets = take<int>(Strip::most_rows, across);

  // The backward pass alone touches these.
  FloatRows values_transposed = take(values.stride, across);
  FloatRows dy = take(Strip::most_rows, value_width);
  FloatRows slopes = take(Strip::most_rows, across);     ///< of each weight by its own logit
  FloatRows gradients = take(Strip::most_rows, across);  ///< of the weights, then of the logits
  FloatRows key_gradients = take(places, key_width), value_gradients = take(places, value_width);
  float* distance_gradients = take(1, places + padding).data;
  float* age_gradients = take(1, age_buckets* sums_per_bucket).data;
};

/// One head of one sequence.
class Head : Workspace {
 public:
  Head(const Attention& attention, const Workspace& workspace, std::int64_t number)
      : Workspace(workspace),
        attention_(attention),
        sequence_(number / attention.heads),
        head_(number % attention.heads),
        first_row_(attention.tokens.offsets[sequence_]),
        whole_{0, static_cast<int>(attention.tokens.offsets[sequence_ + 1] - first_row_)} {
    const int length = whole_.rows;
    copy_in(keys, attention.keys, window(whole_, key_width));
    copy_in(values, attention.values, window(whole_, value_width));
    transpose(keys_transposed, keys, length, key_width);
    if (attention.by_distance) {
      for (int d = 0; d < length; ++d)
        by_distance[length - 1 - d] = attention.by_distance[lesser(d, attention.distances - 1)];
      std::fill_n(by_distance + length, padding, 0.F);
    }
    if (attention.by_age) {
      for (int i = 0; i < round_up(length, padding); ++i)
        times[i] = time_at(attention, sequence_, lesser(i, length - 1));
    }
  }

  void forward(const Matrix& y) const {
    each_strip([&](Strip strip) {
      find_logits(strip);
      if (attention_.weighting == Weighting::softmax) {
        softmax(strip, weights);
      } else {
        each_row(strip, [z = weights](auto row) {
          row.each([&](auto j) { z[row.r][j] = Silu(z[row.r][j]).value; });
        });
      }
      drop(strip, weights);
      gather_from_past(strip, results, weights, values, value_width);
      copy_out({y}, window(strip, value_width), results, whole_output_scale(attention_));
    });
  }

  void backward(const AttentionGradients& to, const Matrix& output_gradient, const BiasParts& parts,
                std::int64_t part) const {
    transpose(values_transposed, values, whole_.rows, value_width);
    if (parts.distances > 0) std::fill_n(distance_gradients, whole_.rows + padding, 0.F);
    if (parts.ages > 0) std::fill_n(age_gradients, age_buckets * sums_per_bucket, 0.F);
    each_strip([&](Strip strip) {
      find_logits(strip);
      copy_in(dy, output_gradient, window(strip, value_width), whole_output_scale(attention_));
      dot_with_past(strip, gradients, dy, values_transposed, value_width);
      attention_.weighting == Weighting::softmax ? softmax_backward(strip) : silu_backward(strip);
      if (parts.distances > 0) add_distance_gradients(strip);
      if (parts.ages > 0) add_age_gradients(strip);
      if (to.values.data) spread_to_past(strip, value_gradients, weights, dy, value_width);
      if (to.keys.data) spread_to_past(strip, key_gradients, gradients, queries, key_width);
      if (!to.queries.data) return;
      gather_from_past(strip, results, gradients, keys, key_width);
      copy_out(to.queries, window(strip, key_width), results, attention_.logit_scale);
    });
    if (to.keys.data) copy_out(to.keys, window(whole_, key_width), key_gradients);
    if (to.values.data) copy_out(to.values, window(whole_, value_width), value_gradients);
    store_bias_gradients(parts, part);
  }

 private:
  Window window(Strip strip, int width) const {
    return {first_row_ + strip.top, strip.rows, head_ * width, width};
  }

  template <class F>
  void each_strip(const F& f) const {
    for (int top = 0; top < whole_.rows; top += Strip::most_rows)
      f(Strip{top, lesser(Strip::most_rows, whole_.rows - top)});
  }

  /// The padding gets the logit whose weight is zero.
  void find_logits(Strip strip) const {
    copy_in(queries, attention_.queries, window(strip, key_width), attention_.logit_scale);
    dot_with_past(strip, weights, queries, keys_transposed, key_width);
    if (attention_.by_distance) {
      each_row(strip, [z = weights, nearest = by_distance + whole_.rows - 1](auto row) {
        row.each([&](auto j) { z[row.r][j] += nearest[j - row.place]; });
      });
    }
    if (attention_.by_age) {
      each_row(
          strip,
          [bucket = buckets, time = times](auto row) {
            const double now = time[row.place];
            row.each([&](auto j) { bucket[row.r][j] = age_bucket(now - time[j]); });
          },
          [z = weights, bucket = buckets, by_age = attention_.by_age](auto row) {
            row.each([&](auto j) { z[row.r][j] += by_age[bucket[row.r][j]]; });
          });
    }
    const float weightless = attention_.weighting == Weighting::softmax ? -INFINITY : 0;
    each_row(strip, [z = weights, weightless](auto row) { row.fill_padding(z, weightless); });
  }

  /// From the logits into `weights`, and into `copy`, which may be the same.
  void softmax(Strip strip, FloatRows copy) const {
    std::array<float, Strip::most_rows> of_row;
    each_row(
        strip, [&, z = weights](auto row) { of_row[row.r] = row.largest(z); },
        [&, z = weights](auto row) {
          const float peak = of_row[row.r];
          row.each([&](auto j) { z[row.r][j] = exponential(z[row.r][j] - peak); });
        },
        [&, z = weights](auto row) { of_row[row.r] = 1 / row.sum(z); },
        [&, z = weights, copy](auto row) {
          const float share = of_row[row.r];
          row.each([&](auto j) { copy[row.r][j] = z[row.r][j] *= share; });
        });
  }

  template <class... Rows>
  void drop(Strip strip, Rows... cells) const {
    if (attention_.dropout == 0) return;
    std::array<Random, Strip::most_rows> randoms;
    for (int r = 0; r < strip.rows; ++r)
      randoms[r] = dropout_of(attention_, first_row_ + strip.top + r, head_);
    each_row(strip, [&, cells..., rate = attention_.dropout](auto row) {
      const Random random = randoms[row.r];
      row.each([&](auto j) {
        const float kept = random.uniform(j) < rate ? 0 : 1;
        ((cells[row.r][j] *= kept), ...);
      });
    });
  }

  void softmax_backward(Strip strip) const {
    softmax(strip, slopes);
    drop(strip, weights, gradients);
    std::array<float, Strip::most_rows> means;
    each_row(
        strip,
        [&, g = gradients, p = slopes](auto row) {
          row.fill_padding(g, 0);
          means[row.r] = row.sum(p, g);
        },
        [&, g = gradients, p = slopes](auto row) {
          const float mean = means[row.r];
          row.each([&](auto j) { g[row.r][j] = p[row.r][j] * (g[row.r][j] - mean); });
        });
  }

  void silu_backward(Strip strip) const {
    each_row(strip, [z = weights, g = gradients](auto row) {
      row.fill_padding(g, 0);
      row.each([&](auto j) {
        const Silu silu(z[row.r][j]);
        z[row.r][j] = silu.value;
        g[row.r][j] *= silu.slope;
      });
    });
    drop(strip, weights, gradients);
  }

  void add_distance_gradients(Strip strip) const {
    each_row(strip, [g = gradients, nearest = distance_gradients + whole_.rows - 1](auto row) {
      row.each([&](auto j) { nearest[j - row.place] += g[row.r][j]; });
    });
  }

  void add_age_gradients(Strip strip) const {
    for (int r = 0; r < strip.rows; ++r) {
      const float* gradient = gradients[r];
      const int* bucket = buckets[r];
      // The narrowest register has four lanes, so the padding reaches that far.
      for (int j = 0; j <= strip.top + r; j += 4) {
        float* sums = age_gradients + j % sums_per_bucket;
        for (int k = 0; k < 4; ++k) sums[bucket[j + k] * sums_per_bucket + k] += gradient[j + k];
      }
    }
  }

  void store_bias_gradients(const BiasParts& parts, std::int64_t part) const {
    float* to = parts.by_distance(part);
    std::fill_n(to, parts.distances, 0.F);
    for (int d = 0; parts.distances > 0 && d < whole_.rows; ++d)
      to[lesser(d, parts.distances - 1)] += distance_gradients[whole_.rows - 1 - d];
    for (int bucket = 0; bucket < parts.ages; ++bucket) {
      const float* sums = age_gradients + bucket * sums_per_bucket;
      parts.by_age(part)[bucket] = std::accumulate(sums, sums + sums_per_bucket, 0.F);
    }
  }

  const Attention& attention_;
  std::int64_t sequence_;
  int head_;
  std::int64_t first_row_;
  Strip whole_;
};

std::int64_t workspace_floats(const Attention& attention) {
  return omp_get_max_threads() * Workspace(attention, nullptr).floats;
}

/// Calls f(head, its number). The long sequences go first, so that the short ones fill the gaps.
template <class F>
void each_head(const Attention& attention, float* workspaces, const F& f) {
  const Tokens& tokens = attention.tokens;
  const std::int64_t floats = Workspace(attention, nullptr).floats;
#pragma omp parallel
  {
    const Workspace workspace(attention, workspaces + omp_get_thread_num() * floats);
    for (const bool takes_long : {true, false}) {
#pragma omp for schedule(dynamic) nowait
      for (std::int64_t number = 0; number < tokens.sequences * attention.heads; ++number) {
        const std::int64_t* offset = tokens.offsets + number / attention.heads;
        const bool is_long = 2 * (offset[1] - offset[0]) > tokens.longest;
        if (is_long == takes_long) f(Head(attention, workspace, number), number);
      }
    }
  }
}

}  // namespace

void attend(const Attention& attention, const Matrix& y, Scratch& scratch) {
  scratch.reset(workspace_floats(attention));
  each_head(attention, scratch.data(), [&](const Head& head, std::int64_t) { head.forward(y); });
}

BiasParts attend_backward(const Attention& attention, const AttentionGradients& to,
                          const Matrix& dy, Scratch& scratch) {
  BiasParts parts(attention, to);
  parts.rows = attention.tokens.sequences * attention.heads;
  scratch.reset(workspace_floats(attention) + parts.rows * parts.columns());
  parts.data = scratch.data() + workspace_floats(attention);
  each_head(attention, scratch.data(),
            [&](const Head& head, std::int64_t number) { head.backward(to, dy, parts, number); });
  return parts;
}

}  // namespace sparsedist::cpu
