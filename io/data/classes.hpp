#pragma once

#include <span>

#include "io/data/convert/cache.hpp"

namespace sparsedist {

/// Gives each multiclass task that lists no classes those of the training files, in natural order.
void settle_classes(std::span<const Prepared> train, std::vector<TargetSpec>& targets);

/// Whether an input holds a class that its task lacks. Reading it again under
/// Recipe::checks_classes finds the row.
bool has_unknown_class(const Report& report, std::span<const TargetSpec> targets);

}  // namespace sparsedist
