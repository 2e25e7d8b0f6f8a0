// Operations that join, cut or pair vectors.

#include "lib/dense/call.hpp"
#include "lib/kernels/interaction.hpp"
#include "lib/ops/node_keys.hpp"

namespace sparsedist {
namespace {

/// Copies only the inputs that the buffer plan could not put in place.
void concat_forward(const Call& call) {
  for (int i = 0, column = 0; i < call.inputs(); column += call.input(i++).columns) {
    const Matrix x = call.input(i), part = call.output().slice(column, x.columns);
    if (part.data != x.data) assign(call.stream, {part}, x);
  }
}

void concat_backward(const Call& call) {
  for (int i = 0, column = 0; i < call.inputs(); column += call.input(i++).columns) {
    if (const auto dx = call.input_gradient(i))
      assign(call.stream, *dx, call.output_gradient().slice(column, dx->columns));
  }
}

Value trace_slice(NodeKeys& keys) {
  const Value x = keys.input();
  const int from = keys.number<int>("from");
  return slice(x, from, keys.number<int>("width"));
}

void slice_forward(const Call& call) {
  const int from = call.node().setting<std::int64_t>("from");
  assign(call.stream, {call.output()}, call.input(0).slice(from, call.node().width));
}

void slice_backward(const Call& call) {
  const auto dx = call.input_gradient(0);
  if (!dx) return;
  const int from = call.node().setting<std::int64_t>("from");
  if (!dx->accumulate) fill(call.stream, *dx, 0);
  assign(call.stream, dx->slice(from, call.node().width), call.output_gradient());
}

template <auto Kernel>
void pairs_forward(const Call& call) {
  Kernel(call.stream, call.output(), call.input(0), call.node().setting<std::int64_t>("dim"));
}

template <auto Kernel>
void pairs_backward(const Call& call) {
  const int dim = call.node().setting<std::int64_t>("dim");
  if (const auto dx = call.input_gradient(0))
    Kernel(call.stream, *dx, call.output_gradient(), call.input(0), dim);
}

/// The tracer refuses any width this large.
int saturated(std::size_t width) {
  return static_cast<int>(std::min<std::size_t>(width, INT32_MAX));
}

Value add_interaction(const OpDef& op, const std::vector<Value>& vectors, std::size_t width) {
  expect_one_width(op.name, vectors, 2);
  return vectors[0].tracer().add(
      {.op = &op, .settings = {{"dim", vectors[0].width()}}, .width = saturated(width)},
      {concat(vectors)});
}

}  // namespace

extern const OpDef concat_op{"concat",       "in: [x, y]",    of_all_inputs<concat>,
                             concat_forward, concat_backward, {.joins_inputs = true}};
extern const OpDef slice_op{"slice", "in: x, from: 1, width: 2", trace_slice, slice_forward,
                            slice_backward};
extern const OpDef dot_op{"dot", "in: [x, y]", of_all_inputs<dot_interaction>,
                          pairs_forward<pair_dots>, pairs_backward<pair_dots_backward>};
extern const OpDef fm_op{"fm", "in: [x, y]", of_all_inputs<fm_interaction>,
                         pairs_forward<pair_dots_sum>, pairs_backward<pair_dots_sum_backward>};

Value concat(const std::vector<Value>& parts) {
  expect_vectors("concat", parts);
  if (parts.size() == 1) return parts[0];
  std::size_t width = 0;
  for (const Value part : parts) width += part.width();
  return parts[0].tracer().add({.op = &concat_op, .width = saturated(width)}, parts);
}

Value slice(Value x, int first_column, int width) {
  if (first_column < 0 || width > x.width() - first_column) {
    throw InputError("'{}' is {} wide, so it has no {} column(s) from column {} on", x.node().name,
                     x.width(), width, first_column);
  }
  if (width == x.width()) return x;
  return x.tracer().add({.op = &slice_op, .settings = {{"from", first_column}}, .width = width},
                        {x});
}

Value dot_interaction(const std::vector<Value>& vectors) {
  return add_interaction(dot_op, vectors, vectors.size() * (vectors.size() - 1) / 2);
}

Value fm_interaction(const std::vector<Value>& vectors) {
  return add_interaction(fm_op, vectors, 1);
}

}  // namespace sparsedist
