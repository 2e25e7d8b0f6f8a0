#pragma once

#include <vector>

#include "lib/graph/graph.hpp"
#include "lib/spec/model_spec.hpp"

namespace sparsedist {

/// Traces the model that a job describes. Needs no device. Throws InputError if it does not fit
/// the data or the tables.
Graph trace_model(const ModelSpec& spec, const Schema& schema,
                  const std::vector<TableSpec>& tables);

}  // namespace sparsedist
