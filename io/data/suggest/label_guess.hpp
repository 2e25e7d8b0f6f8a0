#pragma once

#include <string>
#include <vector>

#include "io/data/suggest/profile.hpp"

namespace sparsedist {

struct LabelGuess {
  LabelSpec spec;
  std::string reason;
  bool is_binary = true;
  std::int64_t unlabelled = 0;  ///< rows whose label is missing or of no use
};

/// `positive` is what the user said, if anything. Throws InputError where it would have to guess
/// which side is which; the caller adds the place.
LabelGuess guess_label(const Profile& profile, const std::vector<std::string>& positive);

}  // namespace sparsedist
