#pragma once

#include <optional>

#include "lib/dense/frame.hpp"
#include "lib/kernels/elementwise.hpp"

namespace sparsedist {

/// One node, as its operation sees it while a batch runs.
struct Call {
  Stream stream;
  Frame& frame;
  int index;

  const Node& node() const { return frame.graph().nodes[index]; }
  Workspace& workspace() const { return frame.workspace(); }
  Scratch& scratch() const { return workspace().scratch; }
  Rows rows() const { return frame.rows(node().space); }
  const RowSpace& space() const { return frame.graph().spaces[node().space]; }
  const StagedBatch& batch() const { return frame.batch(node().space); }
  const Tokens& tokens() const { return frame.tokens(node().space); }
  const Tokens& input_tokens(int i) const {
    return frame.tokens(frame.graph().nodes[node().inputs[i]].space);
  }
  const double* constants() const { return workspace().constants.at(index).data(); }
  Workspace::Pool& pool() const { return workspace().pools.at(index); }
  /// Where a loss leaves this rank's share of it.
  Total& loss() const { return workspace().losses.at(index); }

  int inputs() const { return static_cast<int>(node().inputs.size()); }
  Matrix input(int i) const { return frame.value(node().inputs[i]); }
  Matrix output() const { return frame.value(index); }
  /// Complete by the time that backward() runs, which may overwrite it.
  Matrix output_gradient() const { return frame.gradient(index); }
  /// Nothing if none is wanted. Write them in the order of the inputs.
  std::optional<Target> input_gradient(int i) const { return frame.input_gradient(index, i); }

  const Bags& input_bags(int i) const { return frame.bags(node().inputs[i]); }
  Bags& output_bags() const { return frame.bags(index); }
  BagStorage& bag_storage() const { return frame.bag_storage(index); }

  /// In the activations' precision.
  Matrix weight(int i) const { return workspace().parameters.operand(node().parameters[i]); }
  const float* master(int i) const { return workspace().parameters.master(node().parameters[i]); }
  float* statistic(int i) const { return workspace().parameters.master(node().parameters[i]); }
  Matrix weight_gradient(int i) const {
    return workspace().parameters.gradient(node().parameters[i]);
  }
  float* master_gradient(int i) const { return static_cast<float*>(weight_gradient(i).data); }
};

}  // namespace sparsedist
