// Operations that normalise each row on its own.

#include "lib/dense/call.hpp"
#include "lib/kernels/row_norms.hpp"
#include "lib/ops/node_keys.hpp"

namespace sparsedist {
namespace {

Value trace_layer_norm(NodeKeys& keys) {
  const Value x = keys.input();
  const int width = x.width();
  if (keys.has("epsilon")) return plain_layer_norm(x, keys.number<double>("epsilon"));
  return keys.add({.width = width}, {x},
                  {{"weight", {width}, {Initializer::Kind::constant, 1}}, {"bias", {width}, {}}});
}

void norm_forward(const Call& call) {
  layer_norm(call.stream, {call.master(0), call.master(1)}, call.output(), call.input(0));
}

void norm_backward(const Call& call) {
  const Matrix dy = call.output_gradient();
  sum_columns(call.stream, call.master_gradient(1), dy, call.scratch());
  layer_norm_backward(call.stream, {call.master(0), call.master(1)},
                      call.input_gradient(0).value_or(Target{}), dy, call.input(0));
  sum_columns(call.stream, call.master_gradient(0), dy, call.scratch());
}

LayerNorm plain_norm_of(const Call& call) {
  return {.epsilon = static_cast<float>(call.node().setting<double>("epsilon"))};
}

void plain_norm_forward(const Call& call) {
  layer_norm(call.stream, plain_norm_of(call), call.output(), call.input(0));
}

void plain_norm_backward(const Call& call) {
  if (const auto dx = call.input_gradient(0))
    layer_norm_backward(call.stream, plain_norm_of(call), *dx, call.output_gradient(),
                        call.input(0));
}

void unit_forward(const Call& call) { unit_rows(call.stream, call.output(), call.input(0)); }

void unit_backward(const Call& call) {
  if (const auto dx = call.input_gradient(0))
    unit_rows_backward(call.stream, *dx, call.output_gradient(), call.input(0));
}

const OpDef plain_norm_op{"layer_norm", {}, {}, plain_norm_forward, plain_norm_backward};

}  // namespace

extern const OpDef layer_norm_op{"layer_norm", "in: x", trace_layer_norm, norm_forward,
                                 norm_backward};
extern const OpDef unit_op{"unit", "in: x", [](NodeKeys& keys) { return unit(keys.input()); },
                           unit_forward, unit_backward};

Value plain_layer_norm(Value x, double epsilon) {
  if (!(epsilon >= 1e-30 && epsilon <= 1))
    throw InputError("`epsilon` lies between 1e-30 and 1, unlike {}", epsilon);
  return x.tracer().add(
      {.op = &plain_norm_op, .settings = {{"epsilon", epsilon}}, .width = x.width()}, {x});
}

Value unit(Value x) { return x.tracer().add({.op = &unit_op, .width = x.width()}, {x}); }

}  // namespace sparsedist
