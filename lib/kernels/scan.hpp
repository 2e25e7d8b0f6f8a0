#pragma once

#include <cstdint>

#include "mpi/buffer.hpp"

namespace sparsedist {

using ScanWorkspace = DeviceBuffer<std::byte>;

/// Replaces each value with the sum of those before it. Only a GPU needs it: see prefix_sum.
void scan_in_place(Stream stream, std::uint64_t* values, std::int64_t count,
                   ScanWorkspace& workspace);

}  // namespace sparsedist
