#pragma once

#include <vector>

#include "lib/metrics/ranking.hpp"
#include "mpi/world.hpp"

namespace sparsedist {

/// Every sample's score with the hash of its group, which also picks the rank that ranks the group.
class GroupScores {
 public:
  void add(std::uint64_t group, const ScoreBin& bin) { samples_.push_back({group, bin}); }

  /// Collective. For each part, the mean AUC of the groups that have both labels there, weighted by
  /// their samples' weight.
  std::vector<double> gaucs(World& world, std::span<const std::uint32_t> new_parts,
                            std::size_t parts) &&;

 private:
  struct Sample {
    std::uint64_t group;
    ScoreBin bin;
  };

  std::vector<Sample> samples_;
};

}  // namespace sparsedist
