#pragma once

#include <optional>

#include "lib/ops/tracer.hpp"

namespace sparsedist {

/// If the ids come from a weighted column, bags of the same lengths that hold their weights' bits.
std::optional<Value> weights_of_ids(Value ids);

}  // namespace sparsedist
