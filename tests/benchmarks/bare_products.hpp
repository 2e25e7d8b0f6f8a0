#pragma once

#include <deque>

#include "lib/graph/graph.hpp"
#include "lib/kernels/elementwise.hpp"
#include "lib/kernels/matmul.hpp"
#include "lib/kernels/parameters.hpp"
#include "mpi/buffer.hpp"
#include "mpi/world.hpp"

namespace sparsedist::benchmarks {

/// Each layer's three products on matrices of their own, with no bias, ReLU or other work between.
class BareProducts {
 public:
  BareProducts(const Graph& graph, std::int64_t samples, Precision precision) {
    for (const Node& node : graph.nodes) {
      if (node.parameters.empty() || graph.parameters[node.parameters[0]].shape.size() != 2)
        continue;
      const Node& input = graph.nodes[node.inputs[0]];
      const Matrix x = matrix(samples, input.width, precision);
      const Matrix w = matrix(node.width, input.width, precision);
      const Matrix y = matrix(samples, node.width, precision);
      add({{x}, transposed(w), {y}});
      add({transposed(y), {x}, {matrix(node.width, input.width, Precision::fp32)}});
      if (input.op->name != "hand_over") add({{y}, {w}, {matrix(samples, input.width, precision)}});
    }
  }

  void run(World& world) {
    for (const Product& product : products_) multiplier_.multiply({}, product);
    world.wait([] { return is_idle({}); });
  }

  double flops() const { return flops_; }

 private:
  Matrix matrix(std::int64_t rows, int columns, Precision precision) {
    const Matrix wide{memory_.emplace_back(rows * columns).data(), rows, columns, columns};
    initialize({}, wide, {Initializer::Kind::uniform, 0.1F}, Random(memory_.size(), "benchmark"));
    if (precision == Precision::fp32) return wide;
    const Matrix narrow{memory_.emplace_back(rows * columns).data(), rows, columns, columns,
                        precision};
    assign({}, {narrow}, wide);
    return narrow;
  }

  void add(const Product& product) {
    products_.push_back(product);
    flops_ += 2.0 * product.a.rows * product.a.columns * product.c.columns;
  }

  std::deque<DeviceBuffer<float>> memory_;
  std::vector<Product> products_;
  Multiplier multiplier_;
  double flops_ = 0;
};

}  // namespace sparsedist::benchmarks
