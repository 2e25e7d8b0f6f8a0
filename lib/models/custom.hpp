#pragma once

#include "lib/graph/graph.hpp"
#include "lib/models/model_spec.hpp"

namespace sparsedist {

/// Traces `model.graph`. An error names the node and its line.
Graph trace_custom_model(const ModelSpec& spec, const Schema& schema,
                         const std::vector<TableSpec>& tables);

}  // namespace sparsedist
