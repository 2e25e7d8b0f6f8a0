#include "lib/dense/frame.hpp"

#include "lib/dense/call.hpp"

namespace sparsedist {

Workspace::Workspace(const Graph& traced, DenseParameters& dense, std::uint64_t run_seed,
                     bool trains)
    : graph(traced),
      parameters(dense),
      seed(run_seed),
      is_training(trains),
      stages(cut_at_exchanges(graph)),
      buffers(plan_buffers(graph, stages, parameters.precision(), is_training)) {
  std::vector<ColumnTransform> transforms;
  transforms.reserve(graph.schema.dense.size());
  for (const DenseColumn& column : graph.schema.dense) {
    transforms.push_back({column.transform, column.mean, column.deviation});
  }
  dense_columns = uploaded(transforms);
}

Frame::Frame(Workspace& workspace)
    : workspace_(workspace), bags_(graph().nodes.size()), bag_storage_(graph().nodes.size()) {}

void Frame::begin(Stream stream, const Batch& batch, std::int64_t step) {
  batch_.stage(stream, batch);
  step_[0] = step;
  step_on_device_ = step_.send(stream);
  early_arena_.reset(workspace_.buffers.early_bytes * padded_samples());
}

void Frame::begin_dense_passes() {
  workspace_.arena.reset(workspace_.buffers.arena_bytes * padded_samples());
}

void Frame::forward(Stream stream, int node) {
  if (batch_.samples() > 0) {
    graph().nodes[node].operation->forward({stream, *this, node});
  } else {
    bags_[node] = {};
  }
}

void Frame::backward(Stream stream, int node) {
  if (batch_.samples() == 0) return;
  prepare_input_gradients(stream, node);
  graph().nodes[node].operation->backward({stream, *this, node});
}

void Frame::prepare_input_gradients(Stream stream, int node) {
  for (const Location& clear : workspace_.buffers.nodes[node].clears) {
    fill(stream, locate(workspace_.arena, clear), 0);
  }
}

Matrix Frame::value(int node) {
  return locate(graph().nodes[node].is_early() ? early_arena_ : workspace_.arena,
                workspace_.buffers.nodes[node].value);
}

Matrix Frame::gradient(int node) {
  const NodeBuffers& buffers = workspace_.buffers.nodes[node];
  return buffers.has_gradient ? locate(workspace_.arena, buffers.gradient) : Matrix{};
}

std::optional<Target> Frame::input_gradient(int node, int input) {
  const NodeBuffers& buffers = workspace_.buffers.nodes[node];
  if (!buffers.has_gradient || buffers.input_writes[input] == GradientWrite::none)
    return std::nullopt;
  return Target{gradient(graph().nodes[node].inputs[input]),
                buffers.input_writes[input] == GradientWrite::accumulate};
}

/// So many that every matrix starts on a cache line.
std::int64_t Frame::padded_samples() const { return (batch_.samples() + 31) / 32 * 32; }

Matrix Frame::locate(DeviceBuffer<std::byte>& arena, const Location& location) const {
  const Matrix whole{arena.data() + location.offset * padded_samples(), batch_.samples(),
                     location.stride, location.stride, location.precision};
  return whole.slice(location.first_column, location.width);
}

}  // namespace sparsedist
