#include <cmath>

#include "lib/graph/operation.hpp"
#include "lib/graph/ops.hpp"
#include "lib/graph/ops/checks.hpp"

namespace sparsedist {
namespace {

/// y = x W' + bias, with a ReLU or without. The bias is optional.
struct Linear : Operation {
  bool relu;
  explicit Linear(bool with_relu) : relu(with_relu) {}

  static bool has_bias(const Call& call) { return call.node().parameters.size() == 2; }

  void forward(const Call& call) const override {
    call.workspace().multiplier.multiply(call.stream, {{call.input(0)},
                                                       transposed(call.weight(0)),
                                                       {call.output()},
                                                       has_bias(call) ? call.master(1) : nullptr,
                                                       relu});
  }

  void backward(const Call& call) const override {
    Workspace& workspace = call.workspace();
    const Matrix dy = call.output_gradient();
    if (relu) {
      mask_and_sum_columns(call.stream, call.master_gradient(1), dy, call.output(),
                           workspace.scratch);
    } else if (has_bias(call)) {
      sum_columns(call.stream, call.master_gradient(1), dy, workspace.scratch);
    }
    workspace.multiplier.multiply(call.stream,
                                  {transposed(dy), {call.input(0)}, {call.weight_gradient(0)}});
    if (const auto dx = call.input_gradient(0)) {
      workspace.multiplier.multiply(call.stream, {{dy}, {call.weight(0)}, *dx});
    }
  }

  bool can_widen() const override { return !relu; }
};

/// a * b + c.
struct MultiplyAdd : Operation {
  void forward(const Call& call) const override {
    multiply_add(call.stream, call.output(), call.input(0), call.input(1), call.input(2));
  }

  void backward(const Call& call) const override {
    const Matrix dy = call.output_gradient();
    if (const auto da = call.input_gradient(0)) multiply(call.stream, *da, dy, call.input(1));
    if (const auto db = call.input_gradient(1)) multiply(call.stream, *db, dy, call.input(0));
    if (const auto dc = call.input_gradient(2)) assign(call.stream, *dc, dy);
  }
};

Value add_linear(const std::string& name, Value x, bool relu, std::vector<Parameter> parameters) {
  const auto width = static_cast<int>(parameters[0].shape[0]);
  return x.tracer().add({.name = name,
                         .action = relu ? "linear(relu)" : "linear",
                         .operation = std::make_shared<Linear>(relu),
                         .width = width},
                        {x}, std::move(parameters));
}

}  // namespace

Value linear(const std::string& name, Value x, int width, Activation function) {
  expect_kind("linear", x, ValueKind::dense);
  const bool relu = function == Activation::relu;
  const Initializer uniform{Initializer::Kind::uniform,
                            static_cast<float>(1 / std::sqrt(x.width()))};
  const Value y = add_linear(name, x, relu,
                             {{"weight", {width, x.width()}, uniform}, {"bias", {width}, uniform}});
  return relu ? y : activation(y, function);
}

Value cross(const std::string& name, Value x0, Value x, int rank) {
  expect_one_width("cross", {x0, x});
  expect_positive("cross's rank", rank);
  const int width = x.width();
  const Initializer xavier{Initializer::Kind::normal,
                           static_cast<float>(std::sqrt(2 / (0.0 + width + rank)))};
  const Value narrow = add_linear(name, x, false, {{"v", {rank, width}, xavier}});
  const Value wide =
      add_linear(name, narrow, false, {{"u", {width, rank}, xavier}, {"bias", {width}, {}}});
  return x.tracer().add(
      {.action = "multiply_add", .operation = std::make_shared<MultiplyAdd>(), .width = width},
      {x0, wide, x});
}

}  // namespace sparsedist
