#pragma once

// Guesses what each column is for. Every guess has a reason that the user can judge.

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "io/data/data_spec.hpp"
#include "io/data/suggest/profile.hpp"

namespace sparsedist {

struct ColumnRole {
  enum class Kind { unused, dense, ids };

  Kind kind = Kind::unused;
  std::string reason;
  DenseTransform transform = DenseTransform::standard;
  std::string split;
  std::int64_t rows = 0;
  double ids = 0;                    ///< how many the whole input is expected to have
  std::vector<std::string> missing;  ///< all its spellings, unless the default ones will do
};

/// One for each column; the label's is unused. At least one is of ids, if any column can be.
/// The integers of the `measures` are known to be no ids.
std::vector<ColumnRole> guess_roles(const Profile& profile,
                                    std::span<const std::string> measures = {});

}  // namespace sparsedist
