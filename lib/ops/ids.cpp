// Operations that make bags of ids.

#include <cmath>
#include <functional>

#include "lib/dense/call.hpp"
#include "lib/ops/node_keys.hpp"

namespace sparsedist {
namespace {

Value add_bags(NodeKeys& keys, const std::vector<Value>& inputs, Settings settings = {}) {
  return keys.add({.settings = std::move(settings), .kind = ValueKind::ids}, inputs);
}

Value trace_with_count(NodeKeys& keys, const char* key) {
  const Value ids = keys.input(ValueKind::ids);
  const auto count = keys.number<std::int64_t>(key);
  expect_positive(fmt::format("{}'s {}", keys.op().name, key), count);
  return add_bags(keys, {ids}, {{key, count}});
}

void fold_forward(const Call& call) {
  call.output_bags() = fold_ids(call.stream, call.bag_storage(), call.input_bags(0),
                                call.node().setting<std::int64_t>("modulus"));
}

void truncate_forward(const Call& call) {
  call.output_bags() = truncate_bags(call.stream, call.bag_storage(), call.input_bags(0),
                                     call.node().setting<std::int64_t>("length"));
}

Value trace_cross_ids(NodeKeys& keys) {
  const std::vector<Value> bags = keys.nodes("in", 2);
  for (const Value bag : bags) expect_kind("cross_ids", bag, ValueKind::ids);
  return add_bags(keys, bags);
}

void cross_ids_forward(const Call& call) {
  call.output_bags() =
      cross_bags(call.stream, call.bag_storage(), call.input_bags(0), call.input_bags(1));
}

Value trace_bucketize(NodeKeys& keys) {
  const Value x = keys.input();
  const auto boundaries = keys.numbers<float>("boundaries");
  if (x.width() != 1) {
    throw InputError("bucketize needs one column, but '{}' has {}", x.node().name, x.width());
  }
  if (boundaries.empty() || boundaries.size() > most_boundaries || std::isnan(boundaries[0]) ||
      std::ranges::adjacent_find(boundaries, std::not_fn(std::less{})) != boundaries.end()) {
    throw InputError("bucketize needs 1 to {} boundaries, in ascending order", most_boundaries);
  }
  return add_bags(keys, {x}, {{"boundaries", boundaries}});
}

void bucketize_forward(const Call& call) {
  call.output_bags() = bucketize(call.stream, call.bag_storage(), call.input(0),
                                 call.node().setting<std::vector<float>>("boundaries"));
}

}  // namespace

extern const OpDef fold_op{"fold", "in: ids, modulus: 4",
                           [](NodeKeys& keys) { return trace_with_count(keys, "modulus"); },
                           fold_forward};
extern const OpDef truncate_op{"truncate", "in: ids, length: 2",
                               [](NodeKeys& keys) { return trace_with_count(keys, "length"); },
                               truncate_forward};
extern const OpDef cross_ids_op{"cross_ids", "in: [ids, ids]", trace_cross_ids, cross_ids_forward};
extern const OpDef bucketize_op{"bucketize", "in: price, boundaries: [-1, 0, 1]", trace_bucketize,
                                bucketize_forward};

}  // namespace sparsedist
