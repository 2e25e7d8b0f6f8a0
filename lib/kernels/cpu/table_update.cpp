#include <algorithm>

#include "lib/kernels/cpu/row_sum.hpp"
#include "lib/kernels/cpu/threads.hpp"
#include "lib/kernels/cpu/vectorized.hpp"
#include "lib/kernels/row_cells.hpp"

namespace sparsedist::cpu {
namespace {

/// A thread takes the runs that begin in this many positions of the sorted list at a time.
constexpr std::int64_t piece = 4096;

/// Adds halves, where GCC's own reduction would add one lane after another.
template <int Lanes>
float total_of(const typename VectorOf<float, Lanes>::type& lanes) {
  if constexpr (Lanes == 2) {
    return lanes[0] + lanes[1];
  } else {
    const auto* halves = reinterpret_cast<const typename VectorOf<float, Lanes / 2>::type*>(&lanes);
    return total_of<Lanes / 2>(halves[0] + halves[1]);
  }
}

template <int Lanes, class Width>
float mean_square(const float* values, Width width) {
  using Floats = typename VectorOf<float, Lanes>::type;
  const int whole = width / Lanes;
  Floats squares = {};
  for (int v = 0; v < whole; ++v) {
    const Floats part = reinterpret_cast<const Floats*>(values)[v];
    squares += part * part;
  }
  float sum = total_of<Lanes>(squares);
  for (int c = whole * Lanes; c < int{width}; ++c) sum += values[c] * values[c];
  return sum / static_cast<float>(int{width});
}

template <int Lanes, class Width>
void apply_gradient(const UpdateRule& rule, const ShardView& shard, std::int64_t row,
                    const float* gradient, Width width) {
  if (shard.gradients) {
    *std::copy_n(gradient, int{width}, shard.gradients + row * (width + 1)) = 1;
    return;
  }
  const std::int64_t slot = shard.slot_of(row);
  with_optimizer(rule.type, [&]<OptimizerType Type>(Optimizer<Type>) {
    UpdateRule::Step step = rule.step();
    if constexpr (Type == OptimizerType::rowwise_adagrad) {
      const float added = mean_square<Lanes>(gradient, width);
      step = rule.row_step(shard.rows.squares[slot] += added, added);
    }
    if (!shard.rounded) {
      return SimdLanes{}.each(
          width, [&](int c) { rule.apply<Type>(shard.rows, slot * width + c, gradient[c], step); });
    }
    const Random rounding = rounding_of(rule, shard, row);
    SimdLanes{}.each(shard.dim, [&](int c) {
      update_rounded<Type>(rule, shard, rounding, slot, c, gradient[c], step);
    });
  });
}

void prefetch_state(OptimizerType type, const ShardView& shard, std::int64_t own_row, int width) {
  const Trainable& rows = shard.rows;
  const std::int64_t row = shard.slot_of(own_row);
  shard.rounded ? prefetch_row(shard.rounded + row * width, width)
                : prefetch_row(rows.weights + row * width, width);
  if (type == OptimizerType::rowwise_adagrad) return prefetch_row(rows.squares + row, 1);
  if (rows.squares) prefetch_row(rows.squares + row * width, width);
  if (rows.momentum) prefetch_row(rows.momentum + row * width, width);
}

template <int Lanes, class T, class Width>
void update_shard(const UpdateRule rule, const ShardView shard, const SortedUses sorted,
                  Range range, Width width, float* gradient) {
  // Each row's run is found first, so that a row is asked for once however often it is used.
  std::int64_t starts[piece + 2];
  int runs = 0;
  starts[runs++] = range.begin;
  for (std::int64_t i = range.begin + 1; i < range.end; ++i) {
    starts[runs] = i;
    runs += sorted.key(i) != sorted.key(i - 1);
  }
  starts[runs] = range.end;

  const auto use_at = [&](std::int64_t i) -> const Use& { return sorted.use(i); };
  for (int run = 0; run < runs; ++run) {
    const std::uint32_t key = sorted.key(starts[run]);
    prefetch_state(rule.type, shard,
                   sorted.key(starts[lesser(run + prefetch_distance, runs - 1)]) - shard.first_key,
                   width);
    sum_rows<Lanes>(gradient, width, [&](const auto& add) {
      for (std::int64_t i = starts[run]; i < starts[run + 1]; ++i) {
        prefetch_row(
            static_cast<const T*>(use_at(lesser(i + prefetch_distance, range.end - 1)).gradient),
            width);
        add(use_at(i).weight, static_cast<const T*>(use_at(i).gradient));
      }
    });
    apply_gradient<Lanes>(rule, shard, key - shard.first_key, gradient, width);
  }
}

/// The first position in the range whose key is above `key`.
std::int64_t first_above(const SortedUses& sorted, Range range, std::uint32_t key) {
  return std::ranges::upper_bound(sorted.pairs + range.begin, sorted.pairs + range.end, key, {},
                                  &Pair::key) -
         sorted.pairs;
}

/// The first position at or after i that begins a row's run.
std::int64_t run_boundary(const SortedUses& sorted, std::int64_t i) {
  return i == 0 ? 0 : first_above(sorted, {i, sorted.count}, sorted.key(i - 1));
}

}  // namespace

void update_rows(const UpdateRule& rule, const Shards& shards, const SortedUses& sorted) {
  // Runs differ widely in cost, and a row's result does not depend on which thread takes it.
#pragma omp parallel for schedule(dynamic)
  for (std::int64_t first = 0; first < sorted.count; first += piece) {
    float* gradient = thread_row(shards.shapes.widest());
    const std::int64_t end = run_boundary(sorted, std::min(first + piece, sorted.count));
    for (std::int64_t i = run_boundary(sorted, first); i < end;) {
      const ShardView& shard = shards.holding(sorted.key(i));
      const std::uint32_t last_key = shard.first_key + shard.row_count - 1;
      const Range range{i, first_above(sorted, {i, end}, last_key)};
      i = range.end;
      if (shard.rule != shards.rule) continue;
      with_element(sorted.precision, [&]<class T>(T) {
        with_width(shard.dim, [&](auto width) {
          vectorized([&](auto lanes) {
            update_shard<lanes(), T>(rule, shard, sorted, range, width, gradient);
          });
        });
      });
    }
  }
}

}  // namespace sparsedist::cpu
