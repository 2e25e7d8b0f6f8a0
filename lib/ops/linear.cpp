#include <cmath>

#include "lib/dense/call.hpp"
#include "lib/kernels/kernel_set.hpp"
#include "lib/ops/node_keys.hpp"

namespace sparsedist {
namespace {

bool has_bias(const Call& call) { return call.node().parameters.size() == 2; }

extern const OpDef linear_relu_op;

/// Runs the products whose `a` is some units' outputs or gradients.
class UnitProducts {
 public:
  UnitProducts(const Call& call, const Node& layer, const Matrix& units, int other_width)
      : call_(call),
        skips_(layer.op == &linear_relu_op && kernel_set() != KernelSet::portable &&
               call.workspace().live_units.find(units, other_width)) {}

  void multiply(const Product& product) const {
    Workspace& workspace = call_.workspace();
    skips_ ? workspace.live_units.multiply(workspace.multiplier, product)
           : workspace.multiplier.multiply(call_.stream, product);
  }

 private:
  const Call& call_;
  bool skips_;
};

/// y = x W' + bias, where the bias is optional.
template <bool Relu>
void linear_forward(const Call& call) {
  Product product{{call.input(0)}, transposed(call.weight(0)), {call.output()}};
  product.relu = Relu;
  if (has_bias(call)) {
    product.bias = call.master(1);
    if (product.c.precision == Precision::bf16)
      product.rounded_bias = static_cast<const Bf16*>(call.weight(1).data);
  }
  const Node& before = call.frame.graph().nodes[call.node().inputs[0]];
  UnitProducts(call, before, product.a, product.c.columns).multiply(product);
}

/// All of the backward pass but the bias's gradient.
void weight_backward(const Call& call) {
  const Matrix dy = call.output_gradient(), x = call.input(0);
  const UnitProducts products(call, call.node(), dy, x.columns);
  products.multiply({transposed(dy), {x}, {call.weight_gradient(0)}});
  if (const auto dx = call.input_gradient(0)) products.multiply({{dy}, {call.weight(0)}, *dx});
}

void linear_backward(const Call& call) {
  if (has_bias(call))
    sum_columns(call.stream, call.master_gradient(1), call.output_gradient(), call.scratch());
  weight_backward(call);
}

void linear_relu_backward(const Call& call) {
  mask_and_sum_columns(call.stream, call.master_gradient(1), call.output_gradient(), call.output(),
                       call.scratch());
  weight_backward(call);
}

Value trace_linear(NodeKeys& keys) {
  const Value x = keys.input();
  const int width = keys.number<int>("width");
  LayerStart start;
  if (keys.has("scale")) start.bound = keys.number<float>("scale");
  start.has_bias = !keys.has("bias") || keys.text("bias") != "none";
  if (keys.has("bias") && start.has_bias) start.bias = keys.number<float>("bias");
  return linear(keys.name(), x, width,
                keys.choice<Activation>("activation").value_or(Activation::none), start);
}

Value trace_cross(NodeKeys& keys) {
  const auto in = keys.nodes("in", 2);
  return cross(keys.name(), in[0], in[1], keys.number<int>("rank"));
}

/// x0 * wide + x.
void cross_layer_forward(const Call& call) {
  multiply_add(call.stream, call.output(), call.input(0), call.input(1), call.input(2));
}

/// Also sums the gradient of the bias of `wide`, which has no other consumer.
void cross_layer_backward(const Call& call) {
  const Matrix dy = call.output_gradient(), x0 = call.input(0), wide = call.input(1);
  const auto dx0 = call.input_gradient(0), dwide = call.input_gradient(1),
             dx = call.input_gradient(2);
  float* bias = Call{call.stream, call.frame, call.node().inputs[1]}.master_gradient(1);
  if (dx0 && dx)
    return cross_backward(call.stream, {*dx0, *dwide, *dx, bias}, dy, x0, wide, call.scratch());

  // Raw columns are crossed, and need no gradient.
  if (dx0) multiply(call.stream, *dx0, dy, wide);
  if (dx) assign(call.stream, *dx, dy);
  multiply(call.stream, *dwide, dy, x0);
  sum_columns(call.stream, bias, *dwide, call.scratch());
}

const OpDef linear_relu_op{"linear", {}, {}, linear_forward<true>, linear_relu_backward};
const OpDef crossed_linear_op{"linear", {}, {}, linear_forward<false>, weight_backward};

}  // namespace

extern const OpDef linear_op{"linear",        "in: x, width: 4, activation: relu",
                             trace_linear,    linear_forward<false>,
                             linear_backward, {.can_widen = true}};
extern const OpDef cross_op{"cross", "in: [x, y], rank: 2", trace_cross, cross_layer_forward,
                            cross_layer_backward};

Value linear(const std::string& name, Value x, int width, Activation function, LayerStart start) {
  const Initializer uniform{Initializer::Kind::uniform,
                            static_cast<float>(1 / std::sqrt(x.width()))};
  const Initializer weights{uniform.kind, start.bound.value_or(uniform.scale)};
  const Initializer bias =
      start.bias ? Initializer{Initializer::Kind::constant, *start.bias} : uniform;
  const bool relu = function == Activation::relu && start.has_bias;
  const Node plain{.name = name, .op = &linear_op, .width = width};
  const Node fused{name, &linear_relu_op, {{"activation", "relu"}}, ValueKind::dense, width};
  std::vector<Parameter> parameters{{"weight", {width, x.width()}, weights}};
  if (start.has_bias) parameters.push_back({"bias", {width}, bias});
  const Value y = x.tracer().add(relu ? fused : plain, {x}, std::move(parameters));
  return relu ? y : activation(y, function);
}

Value cross(const std::string& name, Value x0, Value x, int rank) {
  expect_one_width("cross", {x0, x});
  expect_positive("cross's rank", rank);
  Tracer& tracer = x.tracer();
  const int width = x.width();
  const Initializer xavier{Initializer::Kind::normal,
                           static_cast<float>(std::sqrt(2 / (0.0 + width + rank)))};
  const Value narrow = tracer.add({.name = name, .op = &linear_op, .width = rank}, {x},
                                  {{"v", {rank, width}, xavier}});
  const Value wide = tracer.add({.name = name, .op = &crossed_linear_op, .width = width}, {narrow},
                                {{"u", {width, rank}, xavier}, {"bias", {width}, {}}});
  return tracer.add({.op = &cross_op, .width = width}, {x0, wide, x});
}

}  // namespace sparsedist
