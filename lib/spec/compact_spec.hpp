#pragma once

#include <cstdint>
#include <functional>

namespace sparsedist {

/// A table after `sparsedist prune`: some of its rows, sorted by id and perhaps quantised. It can
/// only be looked up. Any other id reads fallback row id % fallback_rows, or zeros if there is
/// none.
struct CompactSpec {
  std::int64_t kept = 0;
  int bits = 32;  ///< of each weight: 32, 8 or 4
  std::int64_t fallback_rows = 0;
  /// How many kept rows have a lower id, by which a shard finds its own.
  std::function<std::int64_t(std::int64_t id)> kept_below;
};

}  // namespace sparsedist
