// The weights of ids are bags too, and go through whatever changes the lengths of their ids' bags.

#include "lib/ops/id_weights.hpp"

#include <fmt/format.h>

#include "lib/dense/call.hpp"

namespace sparsedist {
namespace {

/// An input without weights is the ids themselves, for their bags' lengths.
void cross_weights_forward(const Call& call) {
  const auto factor = [&](int input, const char* key) {
    return BagWeights{call.input_bags(input), call.node().setting<std::int64_t>(key) != 0};
  };
  call.output_bags() =
      cross_weights(call.stream, call.bag_storage(), factor(0, "left"), factor(1, "right"));
}

const OpDef cross_weights_op{.name = "cross_weights", .forward = cross_weights_forward};

std::optional<Value> weights_of_column(Tracer& tracer, const Node& ids) {
  const Named& read = ids.setting<Named>("feature");
  const Feature& feature = tracer.schema().features[read.index];
  if (feature.weights < 0) return std::nullopt;
  const Named weights{fmt::format("the weights of {}", read.name), feature.weights};
  return tracer.add(
      {feature.column + ".weights", ids.op, {{"feature", weights}}, ValueKind::ids, 0, ids.space},
      {});
}

std::optional<Value> weights_of_crossing(Value left_ids, Value right_ids) {
  const auto left = weights_of_ids(left_ids), right = weights_of_ids(right_ids);
  if (!left && !right) return std::nullopt;
  const Settings settings{{"left", std::int64_t{left.has_value()}},
                          {"right", std::int64_t{right.has_value()}}};
  return left_ids.tracer().add(
      {.op = &cross_weights_op, .settings = settings, .kind = ValueKind::ids},
      {left.value_or(left_ids), right.value_or(right_ids)});
}

}  // namespace

std::optional<Value> weights_of_ids(Value ids) {
  Tracer& tracer = ids.tracer();
  // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): adding a node moves them all
  const Node node = ids.node();
  const std::string_view op = node.op->name;
  const auto input = [&](int i) { return Value(tracer, node.inputs[i]); };
  if (op == "ids") return weights_of_column(tracer, node);
  if (op == "cross_ids") return weights_of_crossing(input(0), input(1));
  if (op == "fold") return weights_of_ids(input(0));
  if (op != "truncate" && op != "tokens") return std::nullopt;
  const auto whole = weights_of_ids(input(0));
  if (!whole) return std::nullopt;
  return tracer.add(
      {.op = node.op, .settings = node.settings, .kind = ValueKind::ids, .space = node.space},
      {*whole});
}

}  // namespace sparsedist
