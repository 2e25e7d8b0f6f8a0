#pragma once

#include <span>
#include <string>
#include <vector>

#include "io/data/data_spec.hpp"
#include "lib/spec/state_array.hpp"
#include "lib/spec/table_spec.hpp"
#include "mpi/world.hpp"

namespace sparsedist {

/// Collective. Writes the vectors of the table's `init` file over its random start in `state`,
/// reading their ids as `data` says. Every rank reads the whole file. Returns warnings.
std::vector<std::string> load_given_vectors(World& world, const TableSpec& table,
                                            const DataSpec& data,
                                            std::span<const StateArray> state);

}  // namespace sparsedist
