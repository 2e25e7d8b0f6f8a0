#pragma once

// The roles of columns in a log of events from which items are to be recommended.

#include "io/data/suggest/roles.hpp"

namespace sparsedist {

/// Gives the user and the item tables in which their ids hardly collide. Of the other columns that
/// the flags do not name, it keeps those that describe one of the two.
void adapt_to_retrieval(const Profile& profile, std::span<const Said> said,
                        std::vector<ColumnRole>& roles);

}  // namespace sparsedist
