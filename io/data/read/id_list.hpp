#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "io/data/data_spec.hpp"

namespace sparsedist {

struct IdList {
  std::vector<std::string> texts;
  std::vector<std::optional<std::int64_t>> folded;  ///< nothing for a missing value
};

/// Reads one id a line, as training reads a cell of the feature. Skips empty lines.
IdList read_id_list(const std::string& path, const DataSpec& spec, const FeatureSpec& feature);

}  // namespace sparsedist
