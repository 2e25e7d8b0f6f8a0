#include "lib/kernels/jagged.hpp"

#include "lib/kernels/exponential.hpp"
#include "lib/kernels/simd_rows.hpp"

namespace sparsedist {
namespace kernels {

/// The rows of one sequence.
struct TokenRun {
  std::int64_t begin, end;

  KOKKOS_FUNCTION TokenRun(const Tokens& tokens, std::int64_t s)
      : begin(tokens.offsets[s]), end(tokens.offsets[s + 1]) {}

  KOKKOS_FUNCTION int length() const { return static_cast<int>(end - begin); }
  KOKKOS_FUNCTION float share_of(Reduction by, std::int64_t t) const {
    if (by == Reduction::last) return t + 1 == end ? 1 : 0;
    return by == Reduction::mean ? 1.F / static_cast<float>(length()) : 1;
  }
};

template <class T>
KOKKOS_INLINE_FUNCTION float share_of_token(const TokenShares& shares, TokenRun run,
                                            std::int64_t t) {
  const float weight = shares.weights.data ? float{Cells<T>(shares.weights)(t, 0)} : 1.F;
  return weight * run.share_of(shares.by, t);
}

/// Sums stay in fp32, so a CPU takes a few columns at a time through all the tokens.
template <class T>
struct PooledRow {
  TokenShares shares;
  Target pooled;
  Cells<T> x;

  template <class AnyLanes>
  KOKKOS_FUNCTION void operator()(const AnyLanes& lanes, std::int64_t s) const {
    constexpr int most = space_is_host ? 64 : 1;
    const TokenRun run(shares.tokens, s);
    const std::int64_t first =
        shares.by == Reduction::last && run.length() > 0 ? run.end - 1 : run.begin;
    lanes.each(divide_up(pooled.columns, most), [&](int piece) {
      const int column = piece * most, count = lesser(most, pooled.columns - column);
      float sums[most] = {};
      for (std::int64_t t = first; t < run.end; ++t) {
        const float share = share_of_token<T>(shares, run, t);
        for (int c = 0; c < count; ++c) sums[c] += share * x(t, column + c);
      }
      T* out = Cells<T>(pooled).row(s) + column;
      for (int c = 0; c < count; ++c) out[c] = pooled.accumulate ? out[c] + sums[c] : sums[c];
    });
  }
};

template <class T>
struct SpreadRow {
  TokenShares shares;
  Target x;
  Cells<T> pooled;

  template <class AnyLanes>
  KOKKOS_FUNCTION void operator()(const AnyLanes& lanes, std::int64_t t) const {
    const int s = shares.tokens.owners[t];
    if (s < 0) return put_row<T>(lanes, x, t, [](int) { return 0.F; });
    const float share = share_of_token<T>(shares, TokenRun(shares.tokens, s), t);
    const T* from = pooled.row(s);
    put_row<T>(lanes, x, t, [&](int c) { return share * from[c]; });
  }
};

template <class T>
struct WeightSlope {
  TokenShares shares;
  Target dweights;
  Matrix dpooled;
  Cells<T> x;

  template <class AnyLanes>
  KOKKOS_FUNCTION void operator()(const AnyLanes& lanes, std::int64_t t) const {
    float slope = 0;
    if (const int s = shares.tokens.owners[t]; s >= 0) {
      const T *dy = Cells<T>(dpooled).row(s), *row = x.row(t);
      slope = TokenRun(shares.tokens, s).share_of(shares.by, t) *
              lanes.sum(dpooled.columns, [&](int c) { return dy[c] * row[c]; });
    }
    put_row<T>(lanes, dweights, t, [&](int) { return slope; });
  }
};

/// Backward, it runs from a sequence's end. After the sequences comes a turn for the spare rows.
template <class T>
struct RunningSum {
  Tokens tokens;
  Target out;
  Cells<T> in;
  bool is_backward;

  template <class AnyLanes>
  KOKKOS_FUNCTION void operator()(const AnyLanes& lanes, std::int64_t s) const {
    if (s == tokens.sequences) {
      for (std::int64_t t = tokens.count; t < out.rows; ++t)
        put_row<T>(lanes, out, t, [](int) { return 0.F; });
      return;
    }
    constexpr int most = space_is_host ? 64 : 1;
    const TokenRun run(tokens, s);
    lanes.each(divide_up(out.columns, most), [&](int piece) {
      const int column = piece * most, count = lesser(most, out.columns - column);
      float sums[most] = {};
      for (int i = 0; i < run.length(); ++i) {
        const int place = is_backward ? run.length() - 1 - i : i;
        const float scale = 1 / sqrtf(static_cast<float>(place + 1));
        const float before = is_backward ? scale : 1, after = is_backward ? 1 : scale;
        const T* from = in.row(run.begin + place) + column;
        T* to = Cells<T>(out).row(run.begin + place) + column;
        for (int c = 0; c < count; ++c) sums[c] += before * from[c];
        for (int c = 0; c < count; ++c)
          to[c] = out.accumulate ? to[c] + after * sums[c] : after * sums[c];
      }
    });
  }
};

void running_sum(Stream stream, const Tokens& tokens, const Target& out, const Matrix& in,
                 bool is_backward) {
  with_element(in.precision, [&]<class T>(T) {
    for_each_simd_row(stream, "running_sum", tokens.sequences + 1, in.columns,
                      RunningSum<T>{tokens, out, Cells<T>(in), is_backward});
  });
}

/// After the sequences comes one more turn, for the spare rows.
template <class T>
void softmax_tokens(Stream stream, Tokens tokens, const Matrix& out, Cells<T> x) {
  const Cells<T> y(out);
  const auto spare = static_cast<int>(out.rows - tokens.count);
  for_each_row(
      stream, "softmax_tokens", tokens.sequences + 1, warp_lanes,
      KOKKOS_LAMBDA(const Lanes& lanes, std::int64_t s) {
        if (s == tokens.sequences)
          return lanes.each(spare, [&](int i) { y(tokens.count + i, 0) = 0.F; });
        const TokenRun run(tokens, s);
        const float top =
            lanes.largest(run.length(), [&](int i) -> float { return x(run.begin + i, 0); });
        const auto term = [&](int i) { return exponential(x(run.begin + i, 0) - top); };
        const float total = lanes.sum(run.length(), term);
        lanes.each(run.length(), [&](int i) { y(run.begin + i, 0) = term(i) / total; });
      });
}

template <class T>
void softmax_tokens_backward(Stream stream, Tokens tokens, Target to, Cells<T> dy, Cells<T> y) {
  const Cells<T> dx(to);
  const int spare = to.accumulate ? 0 : static_cast<int>(to.rows - tokens.count);
  for_each_row(
      stream, "softmax_tokens_backward", tokens.sequences + 1, warp_lanes,
      KOKKOS_LAMBDA(const Lanes& lanes, std::int64_t s) {
        if (s == tokens.sequences)
          return lanes.each(spare, [&](int i) { dx(tokens.count + i, 0) = 0.F; });
        const TokenRun run(tokens, s);
        const float mean = lanes.sum(
            run.length(), [&](int i) { return dy(run.begin + i, 0) * y(run.begin + i, 0); });
        lanes.each(run.length(), [&](int i) {
          const std::int64_t t = run.begin + i;
          const float slope = y(t, 0) * (dy(t, 0) - mean);
          dx(t, 0) = to.accumulate ? dx(t, 0) + slope : slope;
        });
      });
}

template <class T>
struct PlacedRow {
  Tokens tokens;
  Target y;
  Cells<T> x;
  float scale;
  Matrix places;

  template <class AnyLanes>
  KOKKOS_FUNCTION void operator()(const AnyLanes& lanes, std::int64_t t) const {
    const int s = tokens.owners[t];
    if (s < 0) return put_row<T>(lanes, y, t, [](int) { return 0.F; });
    const float* place = Cells<float>(places).row(lesser(t - tokens.offsets[s], places.rows - 1));
    const T* row = x.row(t);
    put_row<T>(lanes, y, t, [&](int c) { return scale * row[c] + place[c]; });
  }
};

template <class T>
struct PlaceSum {
  Tokens tokens;
  Matrix sums;
  Cells<T> x;

  template <class AnyLanes>
  KOKKOS_FUNCTION void operator()(const AnyLanes& lanes, std::int64_t place) const {
    float* sum = Cells<float>(sums).row(place);
    lanes.each(sums.columns, [&](int c) { sum[c] = 0; });
    for (std::int64_t s = 0; s < tokens.sequences; ++s) {
      const TokenRun run(tokens, s);
      const std::int64_t first = run.begin + place;
      const std::int64_t end = place + 1 == sums.rows ? run.end : lesser(run.end, first + 1);
      for (std::int64_t t = first; t < end; ++t)
        lanes.each(sums.columns, [&](int c) { sum[c] += x(t, c); });
    }
  }
};

template <class T>
void dot_with_last(Stream stream, Tokens tokens, Cells<float> scores, const Matrix& all_queries,
                   Cells<T> x) {
  const Cells<T> queries(all_queries);
  const int width = all_queries.columns;
  const float undefined = NAN;
  for_each_row(
      stream, "dot_with_last", tokens.sequences, width,
      KOKKOS_LAMBDA(const Lanes& lanes, std::int64_t s) {
        const TokenRun run(tokens, s);
        const auto term = [&](int c) { return queries(s, c) * x(run.end - 1, c); };
        const float score = run.length() > 0 ? lanes.sum(width, term) : undefined;
        lanes.each(1, [&](int) { scores(s, 0) = score; });
      });
}

}  // namespace kernels

void pool_tokens(Stream stream, const TokenShares& shares, const Target& pooled, const Matrix& x) {
  with_element(pooled.precision, [&]<class T>(T) {
    for_each_simd_row(stream, "pool_tokens", pooled.rows, pooled.columns,
                      kernels::PooledRow<T>{shares, pooled, Cells<T>(x)});
  });
}

void spread_to_tokens(Stream stream, const TokenShares& shares, const Target& x,
                      const Matrix& pooled) {
  with_element(x.precision, [&]<class T>(T) {
    for_each_simd_row(stream, "spread_to_tokens", x.rows, x.columns,
                      kernels::SpreadRow<T>{shares, x, Cells<T>(pooled)});
  });
}

void pooling_weights_backward(Stream stream, const TokenShares& shares, const Target& dweights,
                              const Matrix& dpooled, const Matrix& x) {
  with_element(x.precision, [&]<class T>(T) {
    for_each_simd_row(stream, "pooling_weights_backward", x.rows, x.columns,
                      kernels::WeightSlope<T>{shares, dweights, dpooled, Cells<T>(x)});
  });
}

void sum_tokens_so_far(Stream stream, const Tokens& tokens, const Target& y, const Matrix& x) {
  kernels::running_sum(stream, tokens, y, x, false);
}

void sum_tokens_so_far_backward(Stream stream, const Tokens& tokens, const Target& dx,
                                const Matrix& dy) {
  kernels::running_sum(stream, tokens, dx, dy, true);
}

void softmax_tokens(Stream stream, const Tokens& tokens, const Matrix& y, const Matrix& x) {
  with_element(x.precision,
               [&]<class T>(T) { kernels::softmax_tokens(stream, tokens, y, Cells<T>(x)); });
}

void softmax_tokens_backward(Stream stream, const Tokens& tokens, const Target& dx,
                             const Matrix& dy, const Matrix& y) {
  with_element(y.precision, [&]<class T>(T) {
    kernels::softmax_tokens_backward(stream, tokens, dx, Cells<T>(dy), Cells<T>(y));
  });
}

void add_places(Stream stream, const Tokens& tokens, const Matrix& y, const Matrix& x, float scale,
                const Matrix& places) {
  with_element(x.precision, [&]<class T>(T) {
    for_each_simd_row(stream, "add_places", x.rows, x.columns,
                      kernels::PlacedRow<T>{tokens, {y}, Cells<T>(x), scale, places});
  });
}

void sum_by_place(Stream stream, const Tokens& tokens, const Matrix& sums, const Matrix& x) {
  with_element(x.precision, [&]<class T>(T) {
    for_each_simd_row(stream, "sum_by_place", sums.rows, sums.columns,
                      kernels::PlaceSum<T>{tokens, sums, Cells<T>(x)});
  });
}

void dot_with_last(Stream stream, const Tokens& tokens, const Matrix& scores, const Matrix& queries,
                   const Matrix& x) {
  with_element(queries.precision, [&]<class T>(T) {
    kernels::dot_with_last(stream, tokens, Cells<float>(scores), queries, Cells<T>(x));
  });
}

}  // namespace sparsedist
