#include <algorithm>
#include <functional>

#include "lib/dense/call.hpp"
#include "lib/ops/checks.hpp"
#include "lib/ops/ops.hpp"

namespace sparsedist {
namespace {

struct MakeBags : Operation {
  std::function<Bags(const Call&)> make;
  explicit MakeBags(std::function<Bags(const Call&)> function) : make(std::move(function)) {}

  void forward(const Call& call) const override { call.output_bags() = make(call); }
};

Value add_bags(std::string action, const std::vector<Value>& inputs,
               std::function<Bags(const Call&)> make) {
  return inputs[0].tracer().add({.action = std::move(action),
                                 .operation = std::make_shared<MakeBags>(std::move(make)),
                                 .kind = ValueKind::ids},
                                inputs);
}

}  // namespace

Value fold(Value ids, std::int64_t modulus) {
  expect_kind("fold", ids, ValueKind::ids);
  expect_positive("fold's modulus", modulus);
  return add_bags(fmt::format("fold({})", modulus), {ids}, [modulus](const Call& call) {
    return fold_ids(call.stream, call.bag_storage(), call.input_bags(0), modulus);
  });
}

Value truncate(Value ids, std::int64_t length) {
  expect_kind("truncate", ids, ValueKind::ids);
  expect_positive("truncate's length", length);
  return add_bags(fmt::format("truncate({})", length), {ids}, [length](const Call& call) {
    return truncate_bags(call.stream, call.bag_storage(), call.input_bags(0), length);
  });
}

Value cross_ids(Value a, Value b) {
  expect_kind("cross_ids", a, ValueKind::ids);
  expect_kind("cross_ids", b, ValueKind::ids);
  return add_bags("cross_ids", {a, b}, [](const Call& call) {
    return cross_bags(call.stream, call.bag_storage(), call.input_bags(0), call.input_bags(1));
  });
}

Value bucketize(Value x, std::vector<float> boundaries) {
  expect_kind("bucketize", x, ValueKind::dense);
  if (x.width() != 1) {
    throw InputError("bucketize needs one column, but '{}' has {}", x.node().name, x.width());
  }
  if (boundaries.empty() || boundaries.size() > most_boundaries ||
      std::ranges::adjacent_find(boundaries, std::not_fn(std::less{})) != boundaries.end()) {
    throw InputError("bucketize needs 1 to {} boundaries, in ascending order", most_boundaries);
  }
  std::string action = "bucketize(";
  for (const float boundary : boundaries) action += fmt::format("{},", boundary);
  action.back() = ')';
  return add_bags(action, {x}, [boundaries = std::move(boundaries)](const Call& call) {
    return sparsedist::bucketize(call.stream, call.bag_storage(), call.input(0), boundaries);
  });
}

}  // namespace sparsedist
