#pragma once

#include <filesystem>

#include "io/data/recipe.hpp"
#include "mpi/world.hpp"

namespace sparsedist {

/// Collective. Writes a packed file's samples as an HDF5 data set, each column in the narrowest
/// type that loses nothing.
void write_data_set(World& world, const std::filesystem::path& packed, const Recipe& recipe,
                    const std::filesystem::path& target);

}  // namespace sparsedist
