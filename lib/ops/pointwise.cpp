// Operations whose output has their inputs' width.

#include "lib/dense/call.hpp"
#include "lib/ops/node_keys.hpp"

namespace sparsedist {
namespace {

Value add_pointwise(const OpDef& op, const std::vector<Value>& inputs, Settings settings = {}) {
  expect_one_width(op.name, inputs);
  return inputs[0].tracer().add(
      {.op = &op, .settings = std::move(settings), .width = inputs[0].width()}, inputs);
}

template <Activation Function>
constexpr OpDef activation_op() {
  const auto trace = [](NodeKeys& keys) { return activation(keys.input(), Function); };
  const auto forward = [](const Call& call) {
    activate(call.stream, Function, call.output(), call.input(0));
  };
  const auto backward = [](const Call& call) {
    if (const auto dx = call.input_gradient(0))
      activate_backward(call.stream, Function, *dx, call.output_gradient(), call.output());
  };
  return {name_of(Function), "in: x", trace, forward, backward};
}

Value trace_dropout(NodeKeys& keys) {
  const Value x = keys.input();
  return dropout(keys.name(), x, keys.number<double>("rate"));
}

void apply_dropout(const Call& call, const Target& out, const Matrix& x) {
  if (!call.workspace().is_training) return assign(call.stream, out, x);
  const Random random(call.workspace().seed, call.node().setting<std::string>("key"));
  drop_out(call.stream, out, x,
           {static_cast<float>(call.node().setting<double>("rate")), random,
            call.frame.step_on_device(), call.rows().keys});
}

void dropout_forward(const Call& call) { apply_dropout(call, {call.output()}, call.input(0)); }

void dropout_backward(const Call& call) {
  if (const auto dx = call.input_gradient(0)) apply_dropout(call, *dx, call.output_gradient());
}

void silu_forward(const Call& call) { silu(call.stream, call.output(), call.input(0)); }

void silu_input_backward(const Call& call) {
  if (const auto dx = call.input_gradient(0))
    silu_backward(call.stream, *dx, call.output_gradient(), call.input(0));
}

void sum_forward(const Call& call) {
  for (int i = 0; i < call.inputs(); ++i)
    assign(call.stream, {call.output(), i > 0}, call.input(i));
}

void sum_backward(const Call& call) {
  for (int i = 0; i < call.inputs(); ++i) {
    if (const auto dx = call.input_gradient(i)) assign(call.stream, *dx, call.output_gradient());
  }
}

void product_forward(const Call& call) {
  multiply(call.stream, {call.output()}, call.input(0), call.input(1));
}

void product_backward(const Call& call) {
  for (const int i : {0, 1}) {
    if (const auto dx = call.input_gradient(i))
      multiply(call.stream, *dx, call.output_gradient(), call.input(1 - i));
  }
}

}  // namespace

extern const OpDef relu_op = activation_op<Activation::relu>();
extern const OpDef sigmoid_op = activation_op<Activation::sigmoid>();
extern const OpDef tanh_op = activation_op<Activation::tanh>();
extern const OpDef dropout_op{"dropout", "in: x, rate: 0.25", trace_dropout, dropout_forward,
                              dropout_backward};
extern const OpDef silu_op{"silu", "in: x", [](NodeKeys& keys) { return silu(keys.input()); },
                           silu_forward, silu_input_backward};
extern const OpDef sum_op{"sum", "in: [x, y]", of_all_inputs<sum>, sum_forward, sum_backward};
extern const OpDef product_op{"product", "in: [x, y]", of_all_inputs<product>, product_forward,
                              product_backward};

Value activation(Value x, Activation function) {
  return function == Activation::none ? x : add_pointwise(op_named(name_of(function)), {x});
}

Value silu(Value x) { return add_pointwise(silu_op, {x}); }

Value dropout(const std::string& name, Value x, double rate) {
  expect_dropout_rate(rate);
  return rate == 0 ? x
                   : add_pointwise(dropout_op, {x},
                                   {{"key", x.tracer().prefix() + name}, {"rate", rate}});
}

Value sum(const std::vector<Value>& terms) { return add_pointwise(sum_op, terms); }

Value product(const std::vector<Value>& factors) {
  expect_one_width("product", factors);
  Value result = factors[0];
  for (const Value factor : std::span(factors).subspan(1))
    result = add_pointwise(product_op, {result, factor});
  return result;
}

}  // namespace sparsedist
