#include <algorithm>
#include <utility>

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

std::vector<Value> cut_for_tasks(Value all) {
  const std::vector<TaskSpec>& tasks = all.tracer().schema().tasks;
  if (tasks.size() == 1) return {all};
  if (const int width = output_width(all.tracer().schema()); all.width() != width) {
    throw InputError(
        "the tasks need {} values side by side, not {}; or name a node after each task", width,
        all.width());
  }
  std::vector<Value> outputs;
  outputs.reserve(tasks.size());
  for (int first = 0; const TaskSpec& task : tasks)
    outputs.push_back(slice(all, std::exchange(first, first + task.width()), task.width()));
  return outputs;
}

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
  std::set<std::string> used;
  for (const NodeSpec& node : spec.graph) used.merge(trace_node(tracer, node, nodes));

  const NodeSpec& last = spec.graph.back();
  const bool names_outputs =
      schema.tasks.size() > 1 && std::ranges::count(schema.tasks, last.name, &TaskSpec::name) > 0 &&
      std::ranges::all_of(schema.tasks, [&](auto& task) { return nodes.contains(task.name); });
  std::vector<Value> outputs;
  if (names_outputs) {
    for (const TaskSpec& task : schema.tasks)
      outputs.push_back(nodes.at(*used.insert(task.name).first));
  } else {
    used.insert(last.name);
    outputs = blaming(last, [&] { return cut_for_tasks(nodes.at(last.name)); });
  }
  for (const NodeSpec& node : spec.graph) {
    blaming(node, [&] {
      if (used.contains(node.name)) return;
      throw InputError("no node uses it, and {}",
                       names_outputs ? "no task has its name" : "only the last node is the logit");
    });
  }
  return blaming(last, [&] { return std::move(tracer).finish(outputs, spec.calibration); });
}

}  // namespace sparsedist
