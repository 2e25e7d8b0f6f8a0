#include "lib/models/models.hpp"
#include "lib/ops/node_keys.hpp"

namespace sparsedist {
namespace {

template <class F>
auto blaming(const NodeSpec& node, const F& f) {
  try {
    return f();
  } catch (const InputError& error) {
    throw InputError("{}{}node '{}': {}", node.place, node.place.empty() ? "" : ": ", node.name,
                     error.what());
  }
}

}  // namespace

std::set<std::string> trace_node(Tracer& tracer, const NodeSpec& node,
                                 std::map<std::string, Value>& nodes) {
  NodeKeys keys(tracer, node, nodes);
  const Value value = blaming(node, [&] { return keys.trace(); });
  tracer.name(value, node.name);
  nodes.emplace(node.name, value);
  return keys.used_nodes();
}

Graph trace_custom_model(const ModelSpec& spec, const Schema& schema,
                         const std::vector<TableSpec>& tables) {
  Tracer tracer(schema, tables);
  std::map<std::string, Value> nodes;
  std::set<std::string> used{spec.graph.back().name};
  for (const NodeSpec& node : spec.graph) used.merge(trace_node(tracer, node, nodes));
  for (const NodeSpec& node : spec.graph) {
    blaming(node, [&] {
      if (!used.contains(node.name))
        throw InputError("no node uses it, and only the last node is the logit");
    });
  }
  const NodeSpec& last = spec.graph.back();
  return blaming(last, [&] { return std::move(tracer).finish({nodes.at(last.name)}); });
}

}  // namespace sparsedist
