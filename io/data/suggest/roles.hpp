#pragma once

// Guesses what each column is for. Every guess has a reason that the user can judge.

#include <cstdint>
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
};

/// One for each column; the label's is unused. At least one is of ids, if any column can be.
std::vector<ColumnRole> guess_roles(const Profile& profile);

struct LabelGuess {
  LabelSpec spec;
  std::string reason;
  bool is_binary = true;
};

LabelGuess guess_label(const ColumnProfile& column);

}  // namespace sparsedist
