#pragma once

#include "lib/ops/tracer.hpp"
#include "lib/spec/model_spec.hpp"

namespace sparsedist {

/// Traces `model.graph`. An error names the node and its line.
Graph trace_custom_model(const ModelSpec& spec, const Schema& schema,
                         const std::vector<TableSpec>& tables);

/// Traces one node, and adds it to `nodes`. Returns the names of those that it reads.
std::set<std::string> trace_node(Tracer& tracer, const NodeSpec& node,
                                 std::map<std::string, Value>& nodes);

}  // namespace sparsedist
