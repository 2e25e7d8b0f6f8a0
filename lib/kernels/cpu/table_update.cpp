#include <algorithm>
#include <span>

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
  const int whole = width / Lanes;
  Floats<Lanes> squares = {};
  for (int v = 0; v < whole; ++v) {
    const Floats<Lanes> part = registers_at<Lanes>(values)[v];
    squares += part * part;
  }
  float sum = total_of<Lanes>(squares);
  for (int c = whole * Lanes; c < int{width}; ++c) sum += values[c] * values[c];
  return sum / static_cast<float>(int{width});
}

/// Rows go through each stage in groups, so that their roots and quotients overlap.
constexpr int group = 8;
/// How many rows and gradients ahead they are asked for, so that misses overlap.
constexpr int ahead = 32;

/// `gradients` has a row for each of `rows`.
template <int Lanes, class Width>
void apply_gradients(const UpdateRule& rule, const ShardView& shard,
                     std::span<const std::uint32_t> rows, const float* gradients, Width width) {
  const int count = static_cast<int>(rows.size());
  if (shard.gradients) {
    for (int i = 0; i < count; ++i) {
      float* stored = shard.gradients + std::int64_t{rows[i]} * (width + 1);
      *std::copy_n(gradients + i * width, int{width}, stored) = 1;
    }
    return;
  }
  with_optimizer(rule.type, [&]<OptimizerType Type>(Optimizer<Type>) {
    UpdateRule::Step steps[group];
    for (int i = 0; i < count; ++i) {
      steps[i] = rule.step();
      if constexpr (Type == OptimizerType::rowwise_adagrad) {
        const float added = mean_square<Lanes>(gradients + i * width, width);
        steps[i] = rule.row_step(shard.rows.squares[shard.slot_of(rows[i])] += added, added);
      }
    }
    for (int i = 0; i < count; ++i) {
      const std::int64_t slot = shard.slot_of(rows[i]);
      const float* gradient = gradients + i * width;
      const UpdateRule::Step step = steps[i];
      if (shard.rounded) {
        const Random rounding = rounding_of(rule, shard, rows[i]);
        SimdLanes{}.each(shard.dim, [&](int c) {
          update_rounded<Type>(rule, shard, rounding, slot, c, gradient[c], step);
        });
      } else {
        SimdLanes{}.each(width, [&](int c) {
          rule.apply<Type>(shard.rows, slot * width + c, gradient[c], step);
        });
      }
    }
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
                  Range range, Width width, float* gradients) {
  // Each row's run is found first, so that a row is asked for once however often it is used.
  const Pair* pairs = sorted.pairs + range.begin;
  const auto count = static_cast<std::uint32_t>(range.end - range.begin);
  std::uint32_t starts[piece + 2], rows[piece + 2];
  int runs = 0;
  for (std::uint32_t i = 0, key = ~pairs[0].key(); i < count; key = pairs[i++].key()) {
    starts[runs] = i;
    rows[runs] = pairs[i].key() - shard.first_key;
    runs += pairs[i].key() != key;
  }
  starts[runs] = count;

  for (int run = 0; run < lesser(ahead, runs); ++run)
    prefetch_state(rule.type, shard, rows[run], width);
  for (int first = 0; first < runs; first += group) {
    const int end = lesser(first + group, runs);
    for (int run = first; run < end; ++run) {
      if (shard.slots) __builtin_prefetch(shard.slots + rows[lesser(run + 2 * ahead, runs - 1)]);
      prefetch_state(rule.type, shard, rows[lesser(run + ahead, runs - 1)], width);
      float* sum = gradients + (run - first) * width;
      sum_rows<Lanes>(sum, sum, width, [&](const auto& add) {
        std::uint32_t i = starts[run];
        do {
          const Use& later = sorted.uses[pairs[lesser(i + ahead, count - 1)].value()];
          prefetch_row(static_cast<const T*>(later.gradient), width);
          const Use& use = sorted.uses[pairs[i].value()];
          add(use.weight, static_cast<const T*>(use.gradient));
        } while (++i < starts[run + 1]);
      });
    }
    apply_gradients<Lanes>(rule, shard, {rows + first, rows + end}, gradients, width);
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
    float* gradient = thread_row(group * shards.shapes.widest());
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
