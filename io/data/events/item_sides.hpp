#pragma once

#include "io/data/events/item_census.hpp"

namespace sparsedist {

/// Collective. Sets `data.of_item` to the columns that describe the item, by the training rows
/// unless the spec lists them, and warns of those that a query should not read.
void settle_sides(Crew& crew, UserEvents& events, const ItemCensus& census, const DataSpec& spec,
                  Data& data);

}  // namespace sparsedist
