#include "lib/kernels/top_k.hpp"

#include "lib/kernels/launch.hpp"
#include "lib/kernels/shortlist.hpp"

namespace sparsedist {
namespace kernels {

/// A warp takes a query. Its lanes sift a stretch of scores, and one enters the few that are left.
struct ShortlistRows {
  static constexpr int mask_bits = 32;
  static constexpr int stretch = warp_lanes * mask_bits;
  static constexpr int shared_bytes = warp_lanes * sizeof(std::uint32_t);

  TopK search;
  ScoreTile tile;

  KOKKOS_FUNCTION void operator()(const Lanes& lanes, std::int64_t r) const {
    const Shortlist list(search, tile.first_query + r);
    const float* scores = Cells<float>(tile.scores).row(r);
    auto* masks = reinterpret_cast<std::uint32_t*>(lanes.shared());
    for (int first = 0; first < tile.scores.columns; first += stretch) {
      const auto column = [&](int lane, int bit) { return first + bit * warp_lanes + lane; };
      const auto at = [&](int c) { return Ranked{scores[c], tile.first_item + c}; };
      const Ranked bar = list.worst();
      const int last = tile.scores.columns - 1;
      lanes.each(warp_lanes, [&](int lane) {
        std::uint32_t mask = 0;
        for (int bit = 0; bit < mask_bits; ++bit) {  // with no branch, so that its loads overlap
          const int c = column(lane, bit);
          mask |= static_cast<std::uint32_t>(outranks(at(lesser(c, last)), bar) & (c <= last))
                  << bit;
        }
        each_bit(mask, [&](int bit) {
          if (list.has_seen(tile.first_item + column(lane, bit))) mask ^= 1U << bit;
        });
        masks[lane] = mask;
      });
      lanes.sync();
      lanes.each(1, [&](int) {
        for (int lane = 0; lane < warp_lanes; ++lane) {
          each_bit(masks[lane], [&](int bit) {
            const Ranked candidate = at(column(lane, bit));
            if (outranks(candidate, list.worst())) list.replace_worst(candidate);
          });
        }
      });
      lanes.sync();
    }
  }

  template <class F>
  KOKKOS_FUNCTION static void each_bit(std::uint32_t mask, const F& f) {
    for (int bit = 0; mask != 0; ++bit, mask >>= 1) {
      if (mask & 1) f(bit);
    }
  }
};

void empty_lists(Stream stream, Ranked* best, std::int64_t places) {
  for_each(
      stream, "empty_lists", places, KOKKOS_LAMBDA(std::int64_t i) {
        best[i] = {-INFINITY, no_item};
      });
}

/// The scores should stay in the second cache between their product and their reading.
ScoreShape score_shape(const TopK& search) {
  const ScoreShape most = space_is_host ? cpu::score_shape() : ScoreShape{1024, 8192};
  const std::int64_t queries =
      divide_up(search.queries.rows, divide_up(search.queries.rows, most.queries));
  const std::int64_t items = most.items * lesser<std::int64_t>(most.queries / queries, 8);
  return {queries, lesser(items, round_up(search.items.rows, aligned_columns))};
}

/// At most `count` rows, from `first` on.
Matrix band_of(const Matrix& matrix, std::int64_t first, std::int64_t count) {
  return matrix.band(first, lesser(count, matrix.rows - first));
}

}  // namespace kernels

void find_top_k(Stream stream, const TopK& search, Multiplier& multiplier, Scratch& scratch) {
  using namespace kernels;
  const ScoreShape shape = score_shape(search);
  scratch.reset(shape.queries * shape.items);
  empty_lists(stream, search.best, search.queries.rows * search.k);
  // The items are the outer loop, so that they come from memory once.
  for (std::int64_t item = 0; item < search.items.rows; item += shape.items) {
    const Matrix items = band_of(search.items, item, shape.items);
    for (std::int64_t query = 0; query < search.queries.rows; query += shape.queries) {
      const Matrix queries = band_of(search.queries, query, shape.queries);
      const ScoreTile tile{
          {scratch.data(), queries.rows, static_cast<int>(items.rows), shape.items},
          query,
          static_cast<std::uint32_t>(search.first_item + item)};
      multiplier.multiply(stream, {{queries}, transposed(items), {tile.scores}});
      if (kernel_set() == KernelSet::portable) {
        for_each_staged_row(stream, "shortlist_rows", queries.rows, ShortlistRows::shared_bytes,
                            ShortlistRows{search, tile});
      } else {
        cpu::shortlist_tile(search, tile);
      }
    }
  }
}

}  // namespace sparsedist
