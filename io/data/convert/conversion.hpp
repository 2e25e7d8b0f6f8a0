#pragma once

#include <filesystem>
#include <span>

#include "io/data/convert/crew.hpp"
#include "io/data/convert/report.hpp"
#include "io/data/join/joins.hpp"

namespace sparsedist {

/// The crew reads the inputs, one after the other, into one packed file, which is whole or absent.
/// In each round, each member reads one piece and writes its pages.
Report convert_inputs(Crew& crew, std::span<const Input> inputs, const Joins& joins,
                      const std::filesystem::path& output);

/// Throws if there are more than `data.max_bad_rows`, showing the first.
void check_bad_rows(std::int64_t count, std::span<const std::string> examples,
                    const Recipe& recipe);

}  // namespace sparsedist
