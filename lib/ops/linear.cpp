#include <cmath>

#include "lib/dense/call.hpp"
#include "lib/ops/checks.hpp"
#include "lib/ops/ops.hpp"

namespace sparsedist {
namespace {

/// y = x W' + bias, with a ReLU or without. The bias is optional.
struct Linear : Operation {
  enum class Kind {
    plain,
    relu,
    crossed  ///< its one consumer, a Cross, sums its bias's gradient
  };
  Kind kind;
  explicit Linear(Kind which) : kind(which) {}

  static bool has_bias(const Call& call) { return call.node().parameters.size() == 2; }

  void forward(const Call& call) const override {
    Product product{{call.input(0)}, transposed(call.weight(0)), {call.output()}};
    product.relu = kind == Kind::relu;
    if (has_bias(call)) {
      product.bias = call.master(1);
      if (product.c.precision == Precision::bf16)
        product.rounded_bias = static_cast<const Bf16*>(call.weight(1).data);
    }
    call.workspace().multiplier.multiply(call.stream, product);
  }

  void backward(const Call& call) const override {
    Workspace& workspace = call.workspace();
    const Matrix dy = call.output_gradient();
    if (kind == Kind::relu) {
      mask_and_sum_columns(call.stream, call.master_gradient(1), dy, call.output(),
                           workspace.scratch);
    } else if (kind == Kind::plain && has_bias(call)) {
      sum_columns(call.stream, call.master_gradient(1), dy, workspace.scratch);
    }
    workspace.multiplier.multiply(call.stream,
                                  {transposed(dy), {call.input(0)}, {call.weight_gradient(0)}});
    if (const auto dx = call.input_gradient(0)) {
      workspace.multiplier.multiply(call.stream, {{dy}, {call.weight(0)}, *dx});
    }
  }

  bool can_widen() const override { return kind != Kind::relu; }
};

/// x0 * wide + x, where `wide` is a crossed Linear.
struct Cross : Operation {
  void forward(const Call& call) const override {
    multiply_add(call.stream, call.output(), call.input(0), call.input(1), call.input(2));
  }

  void backward(const Call& call) const override {
    Scratch& scratch = call.workspace().scratch;
    const Matrix dy = call.output_gradient(), x0 = call.input(0), wide = call.input(1);
    const auto dx0 = call.input_gradient(0), dwide = call.input_gradient(1),
               dx = call.input_gradient(2);
    float* bias = Call{call.stream, call.frame, call.node().inputs[1]}.master_gradient(1);
    if (dx0 && dx)
      return cross_backward(call.stream, {*dx0, *dwide, *dx, bias}, dy, x0, wide, scratch);

    // Raw columns are crossed, and need no gradient.
    if (dx0) multiply(call.stream, *dx0, dy, wide);
    if (dx) assign(call.stream, *dx, dy);
    multiply(call.stream, *dwide, dy, x0);
    sum_columns(call.stream, bias, *dwide, scratch);
  }
};

Value add_linear(const std::string& name, Value x, Linear::Kind kind,
                 std::vector<Parameter> parameters) {
  const auto width = static_cast<int>(parameters[0].shape[0]);
  return x.tracer().add({.name = name,
                         .action = kind == Linear::Kind::relu ? "linear(relu)" : "linear",
                         .operation = std::make_shared<Linear>(kind),
                         .width = width},
                        {x}, std::move(parameters));
}

}  // namespace

Value linear(const std::string& name, Value x, int width, Activation function) {
  expect_kind("linear", x, ValueKind::dense);
  const bool relu = function == Activation::relu;
  const Initializer uniform{Initializer::Kind::uniform,
                            static_cast<float>(1 / std::sqrt(x.width()))};
  const Value y = add_linear(name, x, relu ? Linear::Kind::relu : Linear::Kind::plain,
                             {{"weight", {width, x.width()}, uniform}, {"bias", {width}, uniform}});
  return relu ? y : activation(y, function);
}

Value cross(const std::string& name, Value x0, Value x, int rank) {
  expect_one_width("cross", {x0, x});
  expect_positive("cross's rank", rank);
  const int width = x.width();
  const Initializer xavier{Initializer::Kind::normal,
                           static_cast<float>(std::sqrt(2 / (0.0 + width + rank)))};
  const Value narrow = add_linear(name, x, Linear::Kind::plain, {{"v", {rank, width}, xavier}});
  const Value wide = add_linear(name, narrow, Linear::Kind::crossed,
                                {{"u", {width, rank}, xavier}, {"bias", {width}, {}}});
  return x.tracer().add(
      {.action = "multiply_add", .operation = std::make_shared<Cross>(), .width = width},
      {x0, wide, x});
}

}  // namespace sparsedist
