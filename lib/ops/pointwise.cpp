// Operations whose output has their inputs' width.

#include "lib/dense/call.hpp"
#include "lib/ops/checks.hpp"
#include "lib/ops/ops.hpp"

namespace sparsedist {
namespace {

struct Activate : Operation {
  Activation function;
  explicit Activate(Activation which) : function(which) {}

  void forward(const Call& call) const override {
    activate(call.stream, function, call.output(), call.input(0));
  }

  void backward(const Call& call) const override {
    if (const auto dx = call.input_gradient(0)) {
      activate_backward(call.stream, function, *dx, call.output_gradient(), call.output());
    }
  }
};

struct Dropout : Operation {
  std::string name;
  float rate;
  Dropout(std::string key, float share) : name(std::move(key)), rate(share) {}

  void apply(const Call& call, const Target& out, const Matrix& x) const {
    if (!call.workspace().is_training) return assign(call.stream, out, x);
    drop_out(call.stream, out, x,
             {rate, Random(call.workspace().seed, name), call.frame.step_on_device(),
              call.frame.batch().row_numbers()});
  }

  void forward(const Call& call) const override { apply(call, {call.output()}, call.input(0)); }

  void backward(const Call& call) const override {
    if (const auto dx = call.input_gradient(0)) apply(call, *dx, call.output_gradient());
  }
};

struct Normalize : Operation {
  void forward(const Call& call) const override {
    layer_norm(call.stream, {call.master(0), call.master(1)}, call.output(), call.input(0));
  }

  void backward(const Call& call) const override {
    Scratch& scratch = call.workspace().scratch;
    sum_columns(call.stream, call.master_gradient(1), call.output_gradient(), scratch);
    layer_norm_backward(call.stream, {call.master(0), call.master(1)},
                        call.input_gradient(0).value_or(Target{}), call.master_gradient(0),
                        call.output_gradient(), call.input(0), scratch);
  }
};

struct Sum : Operation {
  void forward(const Call& call) const override {
    for (int i = 0; i < std::ssize(call.node().inputs); ++i) {
      assign(call.stream, {call.output(), i > 0}, call.input(i));
    }
  }

  void backward(const Call& call) const override {
    for (int i = 0; i < std::ssize(call.node().inputs); ++i) {
      if (const auto dx = call.input_gradient(i)) assign(call.stream, *dx, call.output_gradient());
    }
  }
};

struct Multiply : Operation {
  void forward(const Call& call) const override {
    multiply(call.stream, {call.output()}, call.input(0), call.input(1));
  }

  void backward(const Call& call) const override {
    for (const int i : {0, 1}) {
      if (const auto dx = call.input_gradient(i)) {
        multiply(call.stream, *dx, call.output_gradient(), call.input(1 - i));
      }
    }
  }
};

Value add_pointwise(std::string action, std::shared_ptr<Operation> operation,
                    const std::vector<Value>& inputs) {
  expect_one_width(action, inputs);
  return inputs[0].tracer().add(
      {.action = std::move(action), .operation = std::move(operation), .width = inputs[0].width()},
      inputs);
}

}  // namespace

Value activation(Value x, Activation function) {
  if (function == Activation::none) return x;
  return add_pointwise(name_of(function), std::make_shared<Activate>(function), {x});
}

Value dropout(const std::string& name, Value x, double rate) {
  if (!(rate >= 0 && rate < 1)) throw InputError("a dropout rate lies in [0, 1), unlike {}", rate);
  if (rate == 0) return x;
  return add_pointwise(fmt::format("dropout({}, {})", name, rate),
                       std::make_shared<Dropout>(name, rate), {x});
}

Value layer_norm(const std::string& name, Value x) {
  expect_kind("layer_norm", x, ValueKind::dense);
  const int width = x.width();
  return x.tracer().add(
      {.name = name,
       .action = "layer_norm",
       .operation = std::make_shared<Normalize>(),
       .width = width},
      {x}, {{"weight", {width}, {Initializer::Kind::constant, 1}}, {"bias", {width}, {}}});
}

Value sum(const std::vector<Value>& terms) {
  return add_pointwise("sum", std::make_shared<Sum>(), terms);
}

Value product(const std::vector<Value>& factors) {
  expect_one_width("product", factors);
  Value result = factors[0];
  for (const Value factor : std::span(factors).subspan(1)) {
    result = add_pointwise("product", std::make_shared<Multiply>(), {result, factor});
  }
  return result;
}

}  // namespace sparsedist
