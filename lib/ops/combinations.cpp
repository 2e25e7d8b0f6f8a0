// Operations that join, cut or pair vectors.

#include "lib/dense/call.hpp"
#include "lib/kernels/interaction.hpp"
#include "lib/ops/checks.hpp"
#include "lib/ops/ops.hpp"

namespace sparsedist {
namespace {

/// Copies only the inputs that the buffer plan could not put in place.
struct Concat : Operation {
  void forward(const Call& call) const override {
    for (int i = 0, column = 0; i < std::ssize(call.node().inputs); ++i) {
      const Matrix x = call.input(i);
      const Matrix part = call.output().slice(column, x.columns);
      if (part.data != x.data) assign(call.stream, {part}, x);
      column += x.columns;
    }
  }

  void backward(const Call& call) const override {
    for (int i = 0, column = 0; i < std::ssize(call.node().inputs); ++i) {
      const int width = call.input(i).columns;
      if (const auto dx = call.input_gradient(i)) {
        assign(call.stream, *dx, call.output_gradient().slice(column, width));
      }
      column += width;
    }
  }

  bool joins_inputs() const override { return true; }
};

struct Slice : Operation {
  int first;
  explicit Slice(int first_column) : first(first_column) {}

  void forward(const Call& call) const override {
    assign(call.stream, {call.output()}, call.input(0).slice(first, call.node().width));
  }

  void backward(const Call& call) const override {
    const auto dx = call.input_gradient(0);
    if (!dx) return;
    if (!dx->accumulate) fill(call.stream, *dx, 0);
    assign(call.stream, dx->slice(first, call.node().width), call.output_gradient());
  }
};

template <auto Forward, auto Backward>
struct Interaction : Operation {
  int dim;
  explicit Interaction(int width) : dim(width) {}

  void forward(const Call& call) const override {
    Forward(call.stream, call.output(), call.input(0), dim);
  }

  void backward(const Call& call) const override {
    if (const auto dx = call.input_gradient(0)) {
      Backward(call.stream, *dx, call.output_gradient(), call.input(0), dim);
    }
  }
};

template <class Kind>
Value add_interaction(std::string_view name, const std::vector<Value>& vectors, std::size_t width) {
  expect_one_width(name, vectors, 2);
  const int dim = vectors[0].width();
  return vectors[0].tracer().add(
      {.action = fmt::format("{}({})", name, dim),
       .operation = std::make_shared<Kind>(dim),
       .width = static_cast<int>(std::min<std::size_t>(width, INT32_MAX))},
      {concat(vectors)});
}

}  // namespace

Value concat(const std::vector<Value>& parts) {
  expect_vectors("concat", parts);
  if (parts.size() == 1) return parts[0];
  std::int64_t width = 0;
  for (const Value part : parts) width += part.width();
  return parts[0].tracer().add(
      {.action = "concat",
       .operation = std::make_shared<Concat>(),
       .width = static_cast<int>(std::min<std::int64_t>(width, INT32_MAX))},
      parts);
}

Value slice(Value x, int first_column, int width) {
  expect_kind("slice", x, ValueKind::dense);
  if (first_column < 0 || width > x.width() - first_column) {
    throw InputError("'{}' is {} wide, so it has no {} column(s) from column {} on", x.node().name,
                     x.width(), width, first_column);
  }
  if (width == x.width()) return x;
  return x.tracer().add({.action = fmt::format("slice({}, {})", first_column, width),
                         .operation = std::make_shared<Slice>(first_column),
                         .width = width},
                        {x});
}

Value dot_interaction(const std::vector<Value>& vectors) {
  const std::size_t pairs = vectors.size() * (vectors.size() - 1) / 2;
  return add_interaction<Interaction<pair_dots, pair_dots_backward>>("dot", vectors, pairs);
}

Value fm_interaction(const std::vector<Value>& vectors) {
  return add_interaction<Interaction<pair_dots_sum, pair_dots_sum_backward>>("fm", vectors, 1);
}

}  // namespace sparsedist
