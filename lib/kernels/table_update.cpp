#include "lib/kernels/launch.hpp"
#include "lib/kernels/row_cells.hpp"
#include "lib/kernels/run_tree.hpp"

namespace sparsedist {
namespace kernels {

/// gradient(c) gives a cell of type W.
template <OptimizerType Type, class W, class Gradient>
KOKKOS_INLINE_FUNCTION void update_row(const Lanes& lanes, const UpdateRule& rule,
                                       const ShardView& shard, std::int64_t row,
                                       const Gradient& gradient) {
  const Trainable rows = shard.rows;
  const int cells = shard.dim / numbers_in<W>;
  const std::int64_t slot = shard.slot_of(row);
  UpdateRule::Step step = rule.step();
  W held = 0.F;
  if constexpr (Type == OptimizerType::rowwise_adagrad) {
    const float squares = lanes.sum(cells, [&](int c) {
      held = gradient(c);
      return sum_of_numbers(held * held);
    });
    const float added = squares / shard.dim;
    step = rule.row_step(lanes.once([&] { return rows.squares[slot] += added; }), added);
  }
  // A lane with only one cell still has its gradient in registers.
  const bool is_held = Type == OptimizerType::rowwise_adagrad && cells <= lanes.count();
  lanes.each(cells, [&](int c) {
    const W cell = is_held ? held : gradient(c);
    if (shard.rounded) {
      update_rounded<Type>(rule, shard, rounding_of(rule, shard, row), slot, c, cell, step);
    } else {
      rule.apply<Type>(rows, slot * cells + c, cell, step);
    }
  });
}

/// The values on a RunTree, as cells of N numbers. Gradients are of type T.
template <class T, int N>
struct GradientTree {
  using W = Packed<float, N>;

  RunTree shape;
  SortedUses sorted;
  W* nodes;  ///< level by level, `width` cells each
  int width;

  KOKKOS_FUNCTION W* node(int level, std::int64_t index) const {
    return nodes + (shape.nodes_below(level) + index) * width;
  }

  /// `sum`, with column c of the terms added in order.
  KOKKOS_FUNCTION W add(W sum, int level, RunTree::Terms terms, int c) const {
    if (level == 0) {
      SPARSEDIST_OVERLAP_LOADS
      for (std::int64_t i = terms.begin; i < terms.end; ++i) {
        const Use use = sorted.use(i);
        sum = on_device(static_cast<const Packed<T, N>*>(use.gradient))[c] * use.weight + sum;
      }
    } else {
      const W* column = node(level, 0) + c;
      SPARSEDIST_OVERLAP_LOADS
      for (std::int64_t i = terms.begin; i < terms.end; ++i) sum = sum + column[i * width];
    }
    return sum;
  }

  KOKKOS_FUNCTION W sum_run(std::int64_t begin, std::int64_t end, int c) const {
    W sum = 0.F;
    shape.cover(begin, end,
                [&](int level, RunTree::Terms terms) { sum = add(sum, level, terms, c); });
    return sum;
  }
};

template <class T, int N>
GradientTree<T, N> sum_spilled_runs(Stream stream, Shards shards, const SortedUses& sorted,
                                    DeviceBuffer<float>& memory) {
  const RunTree shape(sorted.pairs, sorted.count);
  memory.reset(shape.nodes_below(shape.levels + 1) * shards.shapes.widest());
  const GradientTree<T, N> tree{shape, sorted, reinterpret_cast<Packed<float, N>*>(memory.data()),
                                shards.shapes.widest() / N};
  for (int level = 1; level <= shape.levels; ++level) {
    for_each_row(
        stream, "sum_spilled_runs", shape.nodes(level), tree.width,
        KOKKOS_LAMBDA(const Lanes& lanes, std::int64_t node) {
          const RunTree::Terms terms = tree.shape.children(level, node);
          if (terms.begin == terms.end) return;
          const int dim = shards.holding(tree.sorted.key(node << tree.shape.bits * level)).dim;
          lanes.each(dim / N, [&](int c) {
            tree.node(level, node)[c] = tree.add(0.F, level - 1, terms, c);
          });
        });
  }
  return tree;
}

/// Each distinct row gets one set of lanes.
template <OptimizerType Type, class T, int N>
void update_rows(Stream stream, UpdateRule rule, Shards shards, GradientTree<T, N> tree,
                 const KeyRuns& runs) {
  const std::uint32_t* starts = runs.starts.data();
  const std::uint32_t* run_count = runs.count.data();
  for_each_row(
      stream, "update_rows", tree.sorted.count, tree.width,
      KOKKOS_LAMBDA(const Lanes& lanes, std::int64_t run) {
        if (run >= *run_count) return;
        const std::int64_t begin = starts[run];
        const std::int64_t end = run + 1 < *run_count ? starts[run + 1] : tree.sorted.count;
        const ShardView& shard = shards.holding(tree.sorted.key(begin));
        if (shard.rule != shards.rule) return;
        const std::int64_t row = tree.sorted.key(begin) - shard.first_key;
        const auto gradient = [&](int c) { return tree.sum_run(begin, end, c); };
        if (!shard.gradients)
          return update_row<Type, Packed<float, N>>(lanes, rule, shard, row, gradient);

        float* stored = shard.gradients + row * (shard.dim + 1);
        lanes.each(shard.dim / N, [&](int c) {
          const auto cell = gradient(c);
          for (int i = 0; i < N; ++i) stored[c * N + i] = number_of(cell, i);
          if (c == 0) stored[shard.dim] = 1;
        });
      });
}

template <OptimizerType Type>
void update_replica(Stream stream, UpdateRule rule, ShardView replica) {
  for_each_row(
      stream, "update_replica", replica.row_count, replica.dim,
      KOKKOS_LAMBDA(const Lanes& lanes, std::int64_t row) {
        float* stored = replica.gradients + row * (replica.dim + 1);
        if (lanes.once([&] { return stored[replica.dim]; }) == 0) return;
        update_row<Type, float>(lanes, rule, replica, row, [&](int c) { return stored[c]; });
        lanes.each(replica.dim + 1, [&](int c) { stored[c] = 0; });
      });
}

}  // namespace kernels

void update_rows(Stream stream, const UpdateRule& rule, const Shards& shards,
                 const SortedUses& sorted, UpdateScratch& scratch) {
  if (kernel_set() != KernelSet::portable) return cpu::update_rows(rule, shards, sorted);
  if (sorted.count == 0) return;
  find_runs(stream, sorted.pairs, sorted.count, scratch.runs);
  with_element(sorted.precision, [&]<class T>(T) {
    with_packs_of<pack_size<float>>(shards.shapes, [&]<int N>(PackSize<N>) {
      const auto tree =
          kernels::sum_spilled_runs<T, N>(stream, shards, sorted, scratch.partial_sums);
      with_optimizer(rule.type, [&]<OptimizerType Type>(Optimizer<Type>) {
        kernels::update_rows<Type>(stream, rule, shards, tree, scratch.runs);
      });
    });
  });
}

void update_replica(Stream stream, const UpdateRule& rule, const ShardView& replica) {
  with_optimizer(rule.type, [&]<OptimizerType Type>(Optimizer<Type>) {
    kernels::update_replica<Type>(stream, rule, replica);
  });
}

}  // namespace sparsedist
