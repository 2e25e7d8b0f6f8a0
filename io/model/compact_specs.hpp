#pragma once

#include <span>

#include "io/model/model_file.hpp"
#include "lib/spec/table_spec.hpp"

namespace sparsedist {

/// Makes a traced model's tables those of a compact file, which stays open while they live.
void make_compact(std::span<TableSpec> tables, const ModelFile& file);

}  // namespace sparsedist
