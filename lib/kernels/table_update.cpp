#include "lib/kernels/launch.hpp"
#include "lib/kernels/tables.hpp"

namespace sparsedist {
namespace kernels {

template <OptimizerType Type, class Gradient>
KOKKOS_INLINE_FUNCTION void update_row(const Lanes& lanes, const UpdateRule& rule,
                                       const ShardView& shard, std::int64_t row,
                                       const Gradient& gradient) {
  float step = rule.rate;
  if constexpr (Type == OptimizerType::rowwise_adagrad) {
    const float squares = lanes.sum(shard.dim, [&](int c) {
      const float value = gradient(c);
      return value * value;
    });
    step = lanes.once([&] { return rule.row_step(shard.rows, row, squares / shard.dim); });
  }
  lanes.each(shard.dim,
             [&](int c) { rule.apply<Type>(shard.rows, row * shard.dim + c, gradient(c), step); });
}

/// A popular row appears thousands of times, too many for one team. So the sorted list is cut into
/// chunks, and where a run of one key spills into later chunks, each sums its own part first.
/// The parts are added in order, which atomics would not guarantee.
template <class T>
struct Runs {
  static constexpr std::int64_t chunk = 32;

  SortedUses sorted;
  float* spilled;  ///< [chunks, width]
  int width;

  KOKKOS_FUNCTION bool continues(std::int64_t i) const {
    return i > 0 && i < sorted.count && sorted.key(i) == sorted.key(i - 1);
  }

  /// Column c, summed from i to the end of its run or its chunk. Leaves i there.
  KOKKOS_FUNCTION float sum_in_chunk(std::int64_t& i, int c) const {
    float sum = 0;
    do {
      const Use& use = sorted.use(i);
      sum += use.weight * static_cast<const T*>(use.gradient)[c];
    } while (++i % chunk != 0 && continues(i));
    return sum;
  }

  KOKKOS_FUNCTION float sum_run(std::int64_t i, int c) const {
    float sum = sum_in_chunk(i, c);
    if (i % chunk != 0) return sum;
    for (const std::uint32_t key = sorted.key(i - 1); i < sorted.count && sorted.key(i) == key;
         i += chunk) {
      sum += spilled[i / chunk * width + c];
    }
    return sum;
  }
};

template <class T, OptimizerType Type>
void update_rows(Stream stream, UpdateRule rule, Shards shards, const SortedUses& sorted,
                 DeviceBuffer<float>& scratch) {
  const std::int64_t chunks = (sorted.count + Runs<T>::chunk - 1) / Runs<T>::chunk;
  scratch.reset(chunks * shards.widest);
  const Runs<T> runs{sorted, scratch.data(), shards.widest};

  for_each_row(
      stream, "sum_spilled_runs", chunks, shards.widest,
      KOKKOS_LAMBDA(const Lanes& lanes, std::int64_t chunk) {
        const std::int64_t first = chunk * Runs<T>::chunk;
        if (!runs.continues(first)) return;
        lanes.each(shards.holding(runs.sorted.key(first)).dim, [&](int c) {
          std::int64_t i = first;
          runs.spilled[chunk * runs.width + c] = runs.sum_in_chunk(i, c);
        });
      });

  for_each_row(
      stream, "update_rows", sorted.count, shards.widest,
      KOKKOS_LAMBDA(const Lanes& lanes, std::int64_t i) {
        if (runs.continues(i)) return;
        const ShardView& shard = shards.holding(runs.sorted.key(i));
        const std::int64_t row = runs.sorted.key(i) - shard.first_key;
        const auto gradient = [&](int c) { return runs.sum_run(i, c); };
        if (shard.gradients) {
          float* stored = shard.gradients + row * (shard.dim + 1);
          lanes.each(shard.dim + 1, [&](int c) { stored[c] = c < shard.dim ? gradient(c) : 1; });
        } else {
          update_row<Type>(lanes, rule, shard, row, gradient);
        }
      });
}

template <OptimizerType Type>
void update_replica(Stream stream, UpdateRule rule, ShardView replica) {
  for_each_row(
      stream, "update_replica", replica.row_count, replica.dim,
      KOKKOS_LAMBDA(const Lanes& lanes, std::int64_t row) {
        float* stored = replica.gradients + row * (replica.dim + 1);
        if (lanes.once([&] { return stored[replica.dim]; }) == 0) return;
        update_row<Type>(lanes, rule, replica, row, [&](int c) { return stored[c]; });
        lanes.each(replica.dim + 1, [&](int c) { stored[c] = 0; });
      });
}

}  // namespace kernels

void update_rows(Stream stream, const UpdateRule& rule, const Shards& shards,
                 const SortedUses& sorted, DeviceBuffer<float>& scratch) {
  if (kernel_set() != KernelSet::portable) return cpu::update_rows(rule, shards, sorted);
  with_element(sorted.precision, [&]<class T>(T) {
    with_optimizer(rule.type, [&]<OptimizerType Type>(Optimizer<Type>) {
      kernels::update_rows<T, Type>(stream, rule, shards, sorted, scratch);
    });
  });
}

void update_replica(Stream stream, const UpdateRule& rule, const ShardView& replica) {
  with_optimizer(rule.type, [&]<OptimizerType Type>(Optimizer<Type>) {
    kernels::update_replica<Type>(stream, rule, replica);
  });
}

}  // namespace sparsedist
