#pragma once

// What the world needs from a back end, beside device.hpp. CMake picks backend_cpu.cpp or
// backend_cuda.cpp.

#include <string>
#include <utility>
#include <vector>

namespace sparsedist {

class World;

/// Collective: makes a device this rank's own, and returns its name.
std::string claim_device(World& world);

std::vector<std::pair<std::string, std::string>> device_library_versions();

}  // namespace sparsedist
