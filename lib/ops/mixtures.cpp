// Operations that blend vectors of one width.

#include "lib/dense/call.hpp"
#include "lib/kernels/mixture.hpp"
#include "lib/ops/node_keys.hpp"

namespace sparsedist {
namespace {

Value trace_mix(NodeKeys& keys) {
  const std::vector<Value> experts = keys.nodes("in");
  return mix(experts, keys.nodes("gates", 1)[0]);
}

void mix_forward(const Call& call) {
  mix(call.stream, call.output(), call.input(0), call.input(1));
}

void mix_inputs_backward(const Call& call) {
  mix_backward(call.stream, call.input_gradient(0).value_or(Target{}),
               call.input_gradient(1).value_or(Target{}), call.output_gradient(), call.input(0),
               call.input(1));
}

void committee_forward(const Call& call) {
  for (int i = 0; i < call.inputs(); ++i)
    scale(call.stream, {call.output(), i > 0}, call.input(i), 1.F / call.inputs());
}

void committee_backward(const Call& call) {
  for (int i = 0; i < call.inputs(); ++i) {
    if (const auto dx = call.input_gradient(i))
      scale(call.stream, *dx, call.output_gradient(), 1.F / call.inputs());
  }
}

}  // namespace

extern const OpDef mix_op{"mix", "in: [x, y], gates: pair", trace_mix, mix_forward,
                          mix_inputs_backward};
extern const OpDef committee_op{
    "committee",       "in: [x, y]",       of_all_inputs<committee>,
    committee_forward, committee_backward, {.can_widen = true, .is_committee = true}};

Value mix(const std::vector<Value>& experts, Value gates) {
  expect_one_width("mix", experts, 2);
  expect_kind("`gates`", gates, ValueKind::dense);
  if (gates.width() != std::ssize(experts)) {
    throw InputError("mix has {} inputs, so '{}' must be as wide, not {}", experts.size(),
                     gates.node().name, gates.width());
  }
  return gates.tracer().add({.op = &mix_op, .width = experts[0].width()}, {concat(experts), gates});
}

Value committee(const std::vector<Value>& members) {
  expect_one_width("committee", members);
  if (members.size() == 1) return members[0];
  return members[0].tracer().add({.op = &committee_op, .width = members[0].width()}, members);
}

}  // namespace sparsedist
