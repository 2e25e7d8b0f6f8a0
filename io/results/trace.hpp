#pragma once

#include <filesystem>

#include "lib/executor/timeline.hpp"
#include "mpi/world.hpp"

namespace sparsedist {

/// Collective. Writes every rank's spans as one Perfetto file: a process for each rank, a track
/// for each lane, and arrows that follow a batch. Rank 0 holds one other rank's spans at a time.
void write_trace(World& world, const std::filesystem::path& path, const Timeline& timeline);

}  // namespace sparsedist
