#pragma once

#include "io/data/suggest/roles.hpp"

namespace sparsedist {

/// The column that says when each row happened, or -1.
int find_time(const Profile& profile, std::span<const Said> said);

}  // namespace sparsedist
