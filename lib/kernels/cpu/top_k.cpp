// After n items, only k in n scores enter a list. So a row of a tile is first reduced to the peak
// of each lane, at one instruction a register, and only a lane whose peak would enter is read
// again.

#include <bit>

#include "lib/kernels/cpu/fold_lanes.hpp"
#include "lib/kernels/cpu/threads.hpp"
#include "lib/kernels/cpu/vectorized.hpp"
#include "lib/kernels/shortlist.hpp"

namespace sparsedist::cpu {
namespace {

/// A bit for each lane.
template <int Lanes>
unsigned lanes_above(const typename VectorOf<float, Lanes>::type& values, float bar) {
  typename RegisterOf<int, Lanes>::type bits;
  for (int lane = 0; lane < Lanes; ++lane) bits[lane] = 1 << lane;
  bits = values > bar ? bits : 0;
  return fold_lanes<Lanes>(bits, [](auto& a, const auto& b) { a |= b; });
}

template <int Lanes>
void shortlist_row(const Shortlist& list, const float* scores, int count,
                   std::uint32_t first_item) {
  const auto offer_every = [&](int step, int first, int end) {
    Ranked worst = list.worst();
    for (int c = first; c < end; c += step) {
      const Ranked candidate{scores[c], first_item + c};
      if (candidate.score < worst.score) [[likely]]
        continue;
      if (!outranks(candidate, worst) || list.has_seen(candidate.item)) continue;
      list.replace_worst(candidate);
      worst = list.worst();
    }
  };
  // Earlier items win ties, so once a list is full a score must exceed its worst.
  const Ranked bar = list.worst();
  if (bar.item == no_item) return offer_every(1, 0, count);

  using Floats = typename VectorOf<float, Lanes>::type;
  constexpr int registers = 4, step = registers * Lanes;
  const int whole = count / step * step;
  Floats peaks[registers];
  for (Floats& peak : peaks) peak = Floats{} + bar.score;
  for (int c = 0; c < whole; c += step) {
    for (int v = 0; v < registers; ++v) {
      const Floats next = reinterpret_cast<const Floats*>(scores + c)[v];
      peaks[v] = next > peaks[v] ? next : peaks[v];  // never a NaN
    }
  }
  std::uint64_t passing = 0;
  for (int v = 0; v < registers; ++v)
    passing |= std::uint64_t{lanes_above<Lanes>(peaks[v], bar.score)} << v * Lanes;
  for (; passing != 0; passing &= passing - 1) offer_every(step, std::countr_zero(passing), whole);
  offer_every(1, whole, count);
}

}  // namespace

ScoreShape score_shape() { return {256 * omp_get_max_threads(), 512}; }  // 512 kB a thread

void shortlist_tile(const TopK& search, const ScoreTile& tile) {
#pragma omp parallel
  vectorized([&](auto lanes) {
    const Range rows = thread_share(tile.scores.rows);
    for (std::int64_t r = rows.begin; r < rows.end; ++r) {
      shortlist_row<lanes()>(Shortlist(search, tile.first_query + r),
                             Cells<float>(tile.scores).row(r), tile.scores.columns,
                             tile.first_item);
    }
  });
}

}  // namespace sparsedist::cpu
