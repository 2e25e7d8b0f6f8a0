#pragma once

// A collision-free table may be larger than the one that it is loaded from. It keeps the number of
// its partitions, so each key stays in its own, and at the same place there.

#include <span>
#include <vector>

#include "io/model/model_file.hpp"
#include "lib/pipeline/model.hpp"

namespace sparsedist {

/// Gives the collision-free tables the partitions that they have in the file, if those suit them.
void keep_partitions(std::span<TableSpec> tables, const ModelFile& file);

/// The model's state, but a grown table's arrays have the file's shape, and a part for each
/// partition. Those that depend on the capacity are left out.
std::vector<StateArray> state_as_stored(Model& model, const ModelFile& file);
/// Once that is loaded.
void index_grown_tables(Model& model, const ModelFile& file);

}  // namespace sparsedist
