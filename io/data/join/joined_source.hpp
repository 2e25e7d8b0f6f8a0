#pragma once

#include "io/data/join/side_writer.hpp"
#include "io/data/read/source.hpp"

namespace sparsedist {

/// `sides` are those of the parts after the first. The source refers to all but the input.
std::unique_ptr<Source> open_joined(const Input& input, const Recipe& whole,
                                    const std::vector<JoinPart>& parts,
                                    const std::vector<WrittenSide>& sides);

}  // namespace sparsedist
