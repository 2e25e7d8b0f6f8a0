#include "lib/dense/frame.hpp"

#include "lib/dense/call.hpp"

namespace sparsedist {
namespace {

/// So many that every matrix starts on a cache line.
std::int64_t padded(Rows rows) { return round_up(rows.count, 32); }

}  // namespace

Workspace::Workspace(const Graph& traced, DenseParameters& dense, std::uint64_t run_seed,
                     bool trains, int own_rank, int all_ranks)
    : graph(traced),
      parameters(dense),
      seed(run_seed),
      is_training(trains),
      rank(own_rank),
      ranks(all_ranks),
      stages(cut_at_exchanges(graph)),
      buffers(plan_buffers(graph, stages, parameters.precision(), is_training)),
      arenas(graph.spaces.size()) {
  std::vector<const double*> values;
  values.reserve(graph.losses.size());
  for (const Named& loss : graph.losses) values.push_back(losses[loss.index].value());
  loss_values = uploaded(values);
  for (int index = 0; const Node& node : graph.nodes) {
    if (!node.constants.empty()) constants[index] = uploaded(node.constants);
    if (const AcrossRanks* across = node.op->across_ranks; across && is_training) {
      const std::int64_t slot = across->slot_floats(node.width);
      pools[index] = {DeviceBuffer<float>(ranks * slot), DeviceBuffer<float>(slot)};
    }
    ++index;
  }
}

Frame::Frame(Workspace& workspace)
    : global_weights(workspace.graph.schema.tasks.size()),
      workspace_(workspace),
      bags_(graph().nodes.size()),
      bag_storage_(graph().nodes.size()) {}

void Frame::begin(Stream stream, const Batch& batch, std::int64_t step) {
  batch_.stage(stream, batch);
  step_[0] = step;
  step_on_device_ = step_.send(stream);
  for (int index = 0; const RowSpace& space : graph().spaces) {
    if (space.kind == RowSpace::tokens) tokens_[index].lay_out(stream, batch, space.lengths);
    if (space.kind == RowSpace::items) {
      const Schema& schema = graph().schema;
      const Draws draws = workspace_.is_training ? Draws(schema, workspace_.seed, step) : Draws();
      items_.lay_out(stream, schema, batch, draws, workspace_.rank, workspace_.ranks);
    }
    ++index;
  }
  size_arenas(early_arenas_, &RowBytes::early);
}

void Frame::begin_dense_passes() { size_arenas(workspace_.arenas, &RowBytes::arena); }

void Frame::size_arenas(Arenas& arenas, std::int64_t RowBytes::*bytes) const {
  for (int space = 0; space < std::ssize(arenas); ++space)
    arenas[space].reset(workspace_.buffers.spaces[space].*bytes * padded(rows(space)));
}

const StagedBatch& Frame::batch(int space) const {
  return graph().spaces[space].kind == RowSpace::items ? items_.batch() : batch_;
}

const Tokens& Frame::tokens(int space) const {
  return graph().spaces[space].kind == RowSpace::items ? items_.targets() : tokens_[space].tokens();
}

Rows Frame::rows(int space) const {
  if (graph().spaces[space].kind == RowSpace::tokens)
    return {tokens_[space].rows(), tokens(space).keys};
  return {batch(space).samples(), batch(space).row_numbers()};
}

void Frame::forward(Stream stream, int node) {
  if (const Call call{stream, *this, node}; call.rows().count > 0) {
    call.node().op->forward(call);
  } else {
    bags_[node] = {};
  }
}

void Frame::backward(Stream stream, int node) {
  const Call call{stream, *this, node};
  prepare_input_gradients(stream, node);
  // Even without rows, a loss must report its share.
  if (call.rows().count == 0 && call.node().kind != ValueKind::loss)
    return pass_back_nothing(stream, node);
  call.node().op->backward(call);
}

/// Zeroes the gradients that the node would have overwritten.
void Frame::pass_back_nothing(Stream stream, int node) {
  const Call call{stream, *this, node};
  for (const int parameter : call.node().parameters) {
    if (graph().parameters[parameter].is_trained)
      fill(stream, workspace_.parameters.gradient(parameter), 0);
  }
  for (int i = 0; i < call.inputs(); ++i) {
    if (const auto dx = call.input_gradient(i); dx && !dx->accumulate) fill(stream, *dx, 0);
  }
}

void Frame::prepare_input_gradients(Stream stream, int node) {
  for (const auto& [owner, first, width] : workspace_.buffers.nodes[node].clears)
    fill(stream,
         locate(workspace_.arenas, workspace_.buffers.nodes[owner].gradient).slice(first, width),
         0);
}

Matrix Frame::value(int node) {
  return locate(graph().nodes[node].is_early() ? early_arenas_ : workspace_.arenas,
                workspace_.buffers.nodes[node].value);
}

Matrix Frame::gradient(int node) {
  const NodeBuffers& buffers = workspace_.buffers.nodes[node];
  return buffers.has_gradient ? locate(workspace_.arenas, buffers.gradient) : Matrix{};
}

std::optional<Target> Frame::input_gradient(int node, int input) {
  const NodeBuffers& buffers = workspace_.buffers.nodes[node];
  if (!buffers.has_gradient || buffers.input_writes[input] == GradientWrite::none)
    return std::nullopt;
  return Target{gradient(graph().nodes[node].inputs[input]),
                buffers.input_writes[input] == GradientWrite::accumulate};
}

Matrix Frame::locate(Arenas& arenas, const Location& location) const {
  const Rows all = rows(location.space);
  const Matrix whole{arenas[location.space].data() + location.offset * padded(all), all.count,
                     location.stride, location.stride, location.precision};
  return whole.slice(location.first_column, location.width);
}

}  // namespace sparsedist
