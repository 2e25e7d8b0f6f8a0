// Usage: bench_retrieval [top_k|attention]
//
// Times the kernels of retrieval on drawn inputs, on one rank, beside bare matrix products.

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <functional>
#include <random>

#include "lib/kernels/attention.hpp"
#include "lib/kernels/parameters.hpp"
#include "lib/kernels/runtime.hpp"
#include "lib/kernels/top_k.hpp"
#include "lib/kernels/upload.hpp"
#include "tests/benchmarks/timing.hpp"

namespace sparsedist::benchmarks {
namespace {

constexpr int vector_width = 64;

struct DrawnMatrix : Matrix {
  DrawnMatrix(std::int64_t row_count, int column_count, std::string_view name)
      : Matrix{nullptr, row_count, column_count, column_count}, memory(rows * columns) {
    data = memory.data();
    initialize({}, *this, {Initializer::Kind::uniform, 0.5F}, Random(1, name));
  }

  /// At most `count` rows.
  Matrix tile(std::int64_t first, std::int64_t count) const {
    return band(first, std::min(count, rows - first));
  }

  DeviceBuffer<float> memory;
};

/// The least time of each work. They take turns, so that all meet the same disturbances.
std::vector<double> least_seconds(World& world, int rounds,
                                  const std::vector<std::function<void()>>& works) {
  std::vector<double> least(works.size(), INFINITY);
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t i = 0; i < works.size(); ++i) {
      least[i] = std::min(least[i], seconds_of(world, [&] {
                            works[i]();
                            world.wait([] { return is_idle({}); });
                          }));
    }
  }
  return least;
}

/// Both passes of SASRec's and HSTU's attention, on a batch like one of MovieLens 1M.
void time_attention(World& world) {
  constexpr int sequences = 128, longest = 200;
  std::mt19937 random(1);
  std::vector<std::int64_t> offsets{0}, row_keys;
  std::vector<std::uint64_t> times;
  double pairs = 0, time = 1e9;
  for (int s = 0; s < sequences; ++s) {
    const int length =
        std::min<int>(longest, 20 + std::exponential_distribution(1 / 125.0)(random));
    offsets.push_back(offsets.back() + length);
    pairs += length * (length + 1) / 2.0;
    for (int i = 0; i < length; ++i) {
      row_keys.push_back(std::ssize(row_keys));
      times.push_back(std::bit_cast<std::uint64_t>(time += 1 << random() % 12));
    }
  }
  const std::int64_t count = offsets.back();
  const auto starts = uploaded(offsets), seeds = uploaded(row_keys);
  const auto time_bits = uploaded(times);
  const DrawnMatrix x(count, 3 * vector_width, "x"), dx(count, 3 * vector_width, "dx");
  const DrawnMatrix y(count, vector_width, "y"), dy(count, vector_width, "dy");
  DrawnMatrix biases(1, longest + age_buckets, "biases"), sums(1, biases.columns, "sums");
  const auto part = [](const Matrix& all, int i) {
    return all.slice(i * vector_width, vector_width);
  };
  Scratch scratch;
  const DrawnMatrix factor(1024, 1024, "factor"), square(1024, 1024, "square");
  Multiplier multiplier;

  fmt::print("{} sequences, {} tokens, width {}\n", sequences, count, vector_width);
  fmt::print("{:<28} {:>12} {:>8} {:>13} {:>8} {:>20}\n", "", "forward, ms", "GFLOP/s",
             "backward, ms", "GFLOP/s", "of a large product");
  for (const Weighting weighting : {Weighting::softmax, Weighting::silu}) {
    for (const int heads : {1, 2}) {
      Attention attention{{starts.data(), nullptr, seeds.data(), sequences, count, longest},
                          part(x, 0),
                          part(x, 1),
                          part(x, 2),
                          heads,
                          weighting};
      AttentionGradients to{{part(dx, 0)}, {part(dx, 1)}, {part(dx, 2)}};
      if (weighting == Weighting::softmax) {
        attention.dropout = 0.2F;
        attention.step = starts.data();
      } else {
        attention.by_distance = biases.memory.data();
        attention.distances = longest;
        attention.by_age = attention.by_distance + longest;
        attention.times = {.offsets = starts.data(), .wide_ids = time_bits.data()};
        to.by_distance = sums.memory.data();
        to.by_age = to.by_distance + longest;
      }
      const auto seconds =
          least_seconds(world, 15,
                        {[&] { attend({}, attention, y, scratch); },
                         [&] { attend_backward({}, attention, to, dy, y, scratch); },
                         [&] {
                           multiplier.multiply({}, {{factor}, {factor}, {square}});
                         }});
      // Two products forward, and five backward, of the triangles alone.
      const double product = 2 * pairs * vector_width / 1e9;
      const double large_rate = 2.0 * square.rows * square.columns * factor.rows / 1e9 / seconds[2];
      fmt::print("{:<28} {:>12.2f} {:>8.0f} {:>13.2f} {:>8.0f} {:>20.2f}\n",
                 fmt::format("{}, heads: {}",
                             attention.by_age ? "silu, both biases" : "softmax, dropout", heads),
                 seconds[0] * 1e3, 2 * product / seconds[0], seconds[1] * 1e3,
                 5 * product / seconds[1], 7 * product / (seconds[0] + seconds[1]) / large_rate);
    }
  }
}

struct Tiling {
  std::int64_t queries, items;
  bool has_query_rows;  ///< or else the product has a row for each item
};

/// The best 100 of a million items for 1,000 queries, beside the bare product at its best tiling.
void time_top_k(World& world) {
  constexpr int k = 100, seen_by_each = 100;
  const DrawnMatrix queries(1000, vector_width, "queries"), items(1'000'000, vector_width, "items");
  std::mt19937 random(1);
  std::vector<std::int64_t> offsets{0};
  std::vector<std::uint32_t> seen;
  const std::uint32_t gap = items.rows / seen_by_each;
  for (int q = 0; q < queries.rows; ++q) {
    for (int i = 0; i < seen_by_each; ++i) seen.push_back(i * gap + random() % gap);
    offsets.push_back(std::ssize(seen));
  }
  const auto seen_offsets = uploaded(offsets);
  const auto seen_items = uploaded(seen);
  DeviceBuffer<Ranked> best(queries.rows * k);
  Multiplier multiplier;
  Scratch scratch, scores;

  const auto multiply = [&](Tiling tiling, std::int64_t item_count) {
    scores.reset(tiling.queries * tiling.items);
    for (std::int64_t item = 0; item < item_count; item += tiling.items) {
      for (std::int64_t query = 0; query < queries.rows; query += tiling.queries) {
        Matrix a = queries.tile(query, tiling.queries), b = items.tile(item, tiling.items);
        if (!tiling.has_query_rows) std::swap(a, b);
        const Matrix c{scores.data(), a.rows, static_cast<int>(b.rows), b.rows};
        multiplier.multiply({}, {{a}, transposed(b), {c}});
      }
    }
  };
  std::vector<Tiling> tilings;
  std::vector<std::function<void()>> trials;
  for (const int query_count : {250, 1000}) {
    for (const int item_count : {128, 512, 2048, 8192}) {
      for (const bool has_query_rows : {true, false}) {
        const Tiling tiling = tilings.emplace_back(Tiling{query_count, item_count, has_query_rows});
        trials.emplace_back([&, tiling] { multiply(tiling, 16384); });
      }
    }
  }
  const auto tried = least_seconds(world, 3, trials);
  const Tiling fastest = tilings[std::ranges::min_element(tried) - tried.begin()];

  const TopK search{queries, items, 0, seen_offsets.data(), seen_items.data(), k, best.data()};
  const auto seconds = least_seconds(world, 3,
                                     {[&] { multiply(fastest, items.rows); },
                                      [&] { find_top_k({}, search, multiplier, scratch); }});
  const double gigaflops = 2.0 * queries.rows * items.rows * vector_width / 1e9;
  fmt::print("the best {} of {} items for {} queries, width {}\n", k, items.rows, queries.rows,
             vector_width);
  fmt::print("bare products of {} queries by {} items: {:.2f} s, {:.0f} GFLOP/s\n", fastest.queries,
             fastest.items, seconds[0], gigaflops / seconds[0]);
  fmt::print("top-K: {:.2f} s, {:.0f} GFLOP/s, {:.2f} of their rate, with {:.1f} MB of scratch\n",
             seconds[1], gigaflops / seconds[1], seconds[0] / seconds[1], scratch.bytes() / 1e6);
}

}  // namespace
}  // namespace sparsedist::benchmarks

int main(int argc, char** argv) {
  using namespace sparsedist;
  World world;
  try {
    const std::string_view only = argc == 2 ? argv[1] : "";
    if (argc > 1 && only != "top_k" && only != "attention")
      throw InputError("usage: bench_retrieval [top_k|attention]");
    if (world.size() > 1) throw InputError("bench_retrieval runs on one rank");
    const KernelRuntime kernels(world.placement().threads);
    if (only != "top_k") benchmarks::time_attention(world);
    if (only != "attention") benchmarks::time_top_k(world);
  } catch (const std::exception& error) {
    world.fail(error);
  }
}
