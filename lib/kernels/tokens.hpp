#pragma once

#include <cstdint>

namespace sparsedist {

/// Sequences of any length, end to end, as the rows of a matrix. The matrix may have spare rows
/// after them, in which a kernel that writes it must leave zeros, unless it adds to it.
struct Tokens {
  const std::int64_t* offsets = nullptr;  ///< sequence s has rows [offsets[s], offsets[s + 1])
  const std::int32_t* owners = nullptr;   ///< each row's sequence; -1 for a spare one
  const std::int64_t* keys = nullptr;     ///< each seeds its row's randomness
  std::int64_t sequences = 0;
  std::int64_t count = 0;  ///< offsets[sequences], for the host
  std::int64_t longest = 0;
};

}  // namespace sparsedist
