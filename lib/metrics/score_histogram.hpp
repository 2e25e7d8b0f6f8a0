#pragma once

#include <vector>

#include "lib/kernels/loss.hpp"
#include "lib/metrics/evaluation.hpp"
#include "lib/metrics/ranking.hpp"
#include "mpi/world.hpp"

namespace sparsedist {

/// A bin for each distinct score of each part, in bounded memory.
///
/// It is exact unless a rank fills its room. That rank then merges ties, and drops as few low bits
/// of every score as will free half of it. Bins exist only where scores do, so scores that crowd
/// together, as an untrained model's do, are told apart as well as any.
class ScoreHistogram {
 public:
  static constexpr std::size_t usual_room = 1 << 25;
  static constexpr int curve_points = 20;

  explicit ScoreHistogram(std::size_t room = usual_room) : room_(room) {}

  void add(const ScoreBin& bin);
  /// Those that this rank holds.
  std::size_t bins() const { return bins_.size(); }

  // These are collective. The first comes first, and gives each rank one range of all ranks' bins.
  void spread(World& world, std::span<const std::uint32_t> new_parts);
  /// Of each part.
  std::vector<double> aucs(World& world, std::size_t parts) const;
  /// For one part only. Its points have about equal weights; tied scores stay together.
  std::vector<CurvePoint> curve(World& world, const TaskLoss& task) const;

 private:
  void make_room();
  void sort();
  void merge_ties();
  std::vector<std::uint64_t> range_starts(World& world) const;

  std::size_t room_;
  std::vector<ScoreBin> bins_;
  int dropped_bits_ = 0;
};

}  // namespace sparsedist
