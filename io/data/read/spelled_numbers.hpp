#pragma once

// The text of spelled columns, in formats that hold only numbers.

#include "io/data/recipe.hpp"

namespace sparsedist {

/// Adds a text for each bag: its ids, with bars between them.
void spell_bags(const IdColumn& bags, bool is_signed, IdColumn& texts);

/// Fills the spelled columns from the dense columns and features of the same names, for a format
/// that has no others.
void spell_inputs(const Recipe& recipe, Samples& samples);

}  // namespace sparsedist
