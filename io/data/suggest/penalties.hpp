#pragma once

#include "io/data/suggest/roles.hpp"

namespace sparsedist {

/// Gives each table the L2 penalty that suits a weight for each of its ids: one over the variance
/// of those weights, in a linear model of all the columns together. Targets share the tables, so
/// the one that needs a column most decides.
void set_penalties(const Profile& profile, std::span<const LabelGuess> targets,
                   std::vector<ColumnRole>& roles);

}  // namespace sparsedist
