#pragma once

#include <filesystem>
#include <string>
#include <tuple>
#include <vector>

#include "io/data/convert/crew.hpp"
#include "io/data/convert/report.hpp"
#include "io/data/read/input.hpp"
#include "io/data/recipe.hpp"

namespace sparsedist {

/// An input as a packed file that the loader can read.
struct Prepared {
  enum class Origin { converted, cached };
  auto members() { return std::tie(input, path, origin, report); }

  std::string input;
  std::string path;
  Origin origin = Origin::converted;
  Report report;
};

/// An input, and what to take from it.
struct Order {
  Input input;
  const Recipe* recipe;
};

/// Collective. Converts the inputs that are not in `folder` yet, each into a file whose name
/// depends on the input and on everything about the way it is read.
std::vector<Prepared> prepare_inputs(Crew& crew, const std::vector<Order>& orders,
                                     const std::filesystem::path& folder);

}  // namespace sparsedist
