#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "mpi/world.hpp"

namespace sparsedist {

/// The parts that all ranks agree on.
struct AgreedParts {
  std::vector<std::string> names;
  std::vector<std::uint32_t> of_own;  ///< the place among them of each part that this rank numbered
};

/// Numbers the values of a column as one rank meets them.
class SegmentValues {
 public:
  static constexpr std::size_t most_values = 100;
  static constexpr const char* pooled_name = "(others)";

  /// Counts one sample.
  std::uint32_t part_of(const std::string& value);

  /// Collective. The commonest values first, and equally common ones by their bytes. One more part
  /// pools those beyond `most_values`.
  AgreedParts agree(World& world) const;

 private:
  std::unordered_map<std::string, std::uint32_t> parts_;
  std::vector<std::int64_t> counts_;
};

}  // namespace sparsedist
