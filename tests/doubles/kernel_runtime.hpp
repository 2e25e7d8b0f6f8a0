#pragma once

#include <set>
#include <string>

namespace sparsedist::doubles {

/// The names of the team kernels launched so far.
inline std::set<std::string> team_kernels;

}  // namespace sparsedist::doubles
