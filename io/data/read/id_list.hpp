#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "io/data/data_spec.hpp"

namespace sparsedist {

/// `id` is not folded, and nothing for a missing value.
using VisitId = std::function<void(std::string_view text, std::optional<std::uint64_t> id)>;

/// Reads one id a line, as training reads a cell of the feature. Skips empty lines.
void visit_id_list(const std::string& path, const DataSpec& spec, const FeatureSpec& feature,
                   const VisitId& visit);

}  // namespace sparsedist
