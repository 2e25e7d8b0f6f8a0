#pragma once

#include <map>
#include <set>

#include "lib/ops/tracer.hpp"
#include "lib/spec/model_spec.hpp"

namespace sparsedist {

/// Traces the model that a job describes. Needs no device. Throws InputError if it does not fit
/// the data or the tables.
Graph trace_model(const ModelSpec& spec, const Schema& schema,
                  const std::vector<TableSpec>& tables);

/// The same for `model.graph`. An error names the node and its line.
Graph trace_custom_model(const ModelSpec& spec, const Schema& schema,
                         const std::vector<TableSpec>& tables);

/// Of all tasks' outputs side by side, and the reverse.
inline int output_width(const Schema& schema) {
  int width = 0;
  for (const TaskSpec& task : schema.tasks) width += task.width();
  return width;
}
std::vector<Value> cut_for_tasks(Value all);

/// Traces one of its nodes, and adds it to `nodes`. Returns the names of those that it reads.
std::set<std::string> trace_node(Tracer& tracer, const NodeSpec& node,
                                 std::map<std::string, Value>& nodes);

}  // namespace sparsedist
