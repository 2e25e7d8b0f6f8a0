#pragma once

// Loops over the cells of a strip. Each covers a row in whole registers, padding included.

#include "lib/kernels/cpu/fold_lanes.hpp"
#include "lib/kernels/cpu/strip.hpp"
#include "lib/kernels/cpu/vectorized.hpp"

namespace sparsedist::cpu {

template <int Lanes>
struct StripRow {
  using Register = typename RegisterOf<float, Lanes>::type;

  int r;      ///< within the strip
  int place;  ///< within the sequence

  /// f(j), vectorised.
  template <class F>
  void each(const F& f) const {
    for (std::int64_t first = 0; first <= place; first += Lanes) {
#pragma GCC ivdep
      SPARSEDIST_KEEP_LOOP
      for (int lane = 0; lane < Lanes; ++lane) f(first + lane);
    }
  }

  void fill_padding(FloatRows cells, float value) const {
    typename VectorOf<int, Lanes>::type lanes;
    for (int lane = 0; lane < Lanes; ++lane) lanes[lane] = lane;
    Floats<Lanes>& last = at(cells, place / Lanes * Lanes);
    last = lanes > place % Lanes ? value : last;
  }

  float largest(FloatRows cells) const {
    const auto keep_larger = [](auto& a, const auto& b) { a = a > b ? a : b; };
    Register peaks = at(cells, 0);
    for (int j = Lanes; j <= place; j += Lanes) {
      const Register next = at(cells, j);
      keep_larger(peaks, next);
    }
    return fold_lanes<Lanes>(peaks, keep_larger);
  }

  /// The sum of the products of the factors' cells.
  template <class... Factors>
  float sum(Factors... factors) const {
    Register sums = {};
    for (int j = 0; j <= place; j += Lanes) sums += (at(factors, j) * ...);
    return fold_lanes<Lanes>(sums, [](auto& a, const auto& b) { a += b; });
  }

 private:
  Floats<Lanes>& at(FloatRows cells, int j) const { return *registers_at<Lanes>(cells[r] + j); }
};

/// Calls each pass(StripRow) on all rows before the next. A row is only a few registers long, so
/// the processor can then work on several at once.
template <class... Passes>
void each_row(Strip strip, const Passes&... passes) {
  vectorized([&]<int Lanes>(FloatLanes<Lanes>) {
    const auto run = [strip](auto pass) {  // a copy, so that no store can alias the captures
      for (int r = 0; r < strip.rows; ++r) pass(StripRow<Lanes>{r, strip.top + r});
    };
    (run(passes), ...);
  });
}

}  // namespace sparsedist::cpu
