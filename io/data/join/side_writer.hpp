#pragma once

#include "io/data/convert/crew.hpp"
#include "io/data/join/join_plan.hpp"
#include "io/data/join/side_table.hpp"

namespace sparsedist {

/// What all ranks must know of a side table.
struct WrittenSide {
  auto members() { return std::tie(layout, target_values, notes, values_per_row); }

  SideTable::Layout layout;
  std::vector<LabelCounts> target_values;
  std::vector<std::string> notes;
  double values_per_row = 0;  ///< the mean number of its numbers, ids and offsets
};

/// Reads the inputs a piece at a time into `path`, an empty file. Refuses a key that is repeated.
/// Not collective.
WrittenSide write_side_table(Crew& crew, const std::vector<Input>& inputs, const JoinPart& part,
                             const std::filesystem::path& path);

}  // namespace sparsedist
