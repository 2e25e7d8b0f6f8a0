#include "lib/metrics/score_histogram.hpp"

#include <algorithm>
#include <numeric>

#include "lib/metrics/owners.hpp"

namespace sparsedist {

void ScoreHistogram::add(const ScoreBin& bin) {
  if (bins_.size() >= room_) make_room();
  bins_.push_back(bin);
}

void ScoreHistogram::make_room() {
  constexpr int most_dropped_bits = 16;
  sort();
  merge_ties();
  while (bins_.size() > room_ / 2 && dropped_bits_ < most_dropped_bits) {
    ++dropped_bits_;
    merge_ties();
  }
  room_ = std::max(room_, 2 * bins_.size());  // very many parts cannot be made to fit
}

void ScoreHistogram::sort() {
  std::sort(bins_.begin(), bins_.end(),
            [](const ScoreBin& a, const ScoreBin& b) { return a.key < b.key; });
}

void ScoreHistogram::merge_ties() {
  std::size_t kept = 0;
  for (ScoreBin bin : bins_) {
    bin.key = bin.key >> dropped_bits_ << dropped_bits_;
    if (kept > 0 && bins_[kept - 1].key == bin.key) {
      bins_[kept - 1].add(bin);
    } else {
      bins_[kept++] = bin;
    }
  }
  bins_.resize(kept);
}

/// The first key of each rank's range but rank 0's, from evenly spaced keys of all ranks.
std::vector<std::uint64_t> ScoreHistogram::range_starts(World& world) const {
  constexpr std::size_t keys_per_range = 64;
  const std::size_t ranks = world.size();
  const std::size_t total = all_reduce_each(world, std::vector{bins_.size()}, std::plus())[0];
  const std::size_t stride = total / (keys_per_range * ranks) + 1;
  // Each rank starts elsewhere, or all would pick about the same scores.
  std::vector<std::uint64_t> keys;
  for (std::size_t i = stride * world.rank() / ranks; i < bins_.size(); i += stride)
    keys.push_back(bins_[i].key);
  keys = all_reduce(world, std::move(keys), [](auto& into, const auto& more) {
    into.insert(into.end(), more.begin(), more.end());
  });
  std::sort(keys.begin(), keys.end());
  std::vector<std::uint64_t> starts;
  for (std::size_t rank = 1; rank < ranks && !keys.empty(); ++rank)
    starts.push_back(keys[keys.size() * rank / ranks]);
  return starts;
}

void ScoreHistogram::spread(World& world, std::span<const std::uint32_t> new_parts) {
  dropped_bits_ =
      all_reduce(world, dropped_bits_, [](int& into, int other) { into = std::max(into, other); });
  for (ScoreBin& bin : bins_) bin.renumber(new_parts);
  sort();
  merge_ties();
  if (world.size() == 1) return;
  const std::vector<std::uint64_t> starts = range_starts(world);
  bins_ = send_to_owners(world, std::move(bins_), [&](const ScoreBin& bin) {
    return static_cast<int>(std::upper_bound(starts.begin(), starts.end(), bin.key) -
                            starts.begin());
  });
  sort();
  merge_ties();
}

std::vector<double> ScoreHistogram::aucs(World& world, std::size_t parts) const {
  std::vector<RocArea> areas(parts);
  for (const ScoreBin& bin : bins_) areas[bin.part()].append(RocArea::of(bin));
  areas = all_reduce_each(world, std::move(areas), [](RocArea lower, const RocArea& higher) {
    lower.append(higher);
    return lower;
  });
  std::vector<double> values(parts);
  std::ranges::transform(areas, values.begin(), &RocArea::auc);
  return values;
}

std::vector<CurvePoint> ScoreHistogram::curve(World& world, const TaskLoss& task) const {
  double own = 0;
  for (const ScoreBin& bin : bins_) own += bin.weight;
  const std::vector<double> weights = all_gather(world, own);
  double below = std::accumulate(weights.begin(), weights.begin() + world.rank(), 0.0);
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);

  std::vector<CurvePoint> points(curve_points);
  for (const ScoreBin& bin : bins_) {
    const double place = curve_points * (below + bin.weight / 2) / total;
    CurvePoint& point = points[place < curve_points ? static_cast<int>(place) : curve_points - 1];
    point.weight += bin.weight;
    point.predicted += bin.weight * task.prediction(bin.score(), 0);
    point.observed += bin.targets;
    below += bin.weight;
  }
  points = all_reduce_each(world, std::move(points), [](const CurvePoint& a, const CurvePoint& b) {
    return CurvePoint{a.weight + b.weight, a.predicted + b.predicted, a.observed + b.observed};
  });
  std::erase_if(points, [](const CurvePoint& point) { return point.weight == 0; });
  for (CurvePoint& point : points) point.predicted /= point.weight, point.observed /= point.weight;
  return points;
}

}  // namespace sparsedist
