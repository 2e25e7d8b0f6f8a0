// Cutting a table adds work, but small shards pack evenly. So the search tries a series of limits
// on a shard's size, cuts each table as cheaply as the limit allows, and packs the result.

#include "lib/planner/search.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <tuple>

namespace sparsedist {
namespace {

/// Time comes first, and memory counts for more only as long as nothing fits.
constexpr std::array memory_weights{0.01, 1.0, 1e3};
/// The model is rough, so a finer plan must promise this much more than a simpler one.
constexpr double least_gain = 1.005;

/// As multiples of a rank's mean time and of its memory: from none, down to one that asks for the
/// finest cuts there are. With few tables on many ranks, the best shards are well above the mean.
std::vector<double> shard_limits(int ranks) {
  std::vector<double> limits{INFINITY};
  for (int halvings = 0; limits.back() > 0.02; ++halvings)
    limits.push_back(ranks * std::exp2(-0.5 * halvings));
  limits.push_back(0);
  return limits;
}

class PackingSearch {
 public:
  PackingSearch(const Workload& work, const Cluster& cluster)
      : work_(work), cluster_(cluster), cutter_(work, cluster), ranks_(cluster.ranks()) {
    for (const TableDemand& table : work.tables) {
      choices_.push_back(cutter_.cuts_of(table));
      const auto total = [&](const Cut& cut) { return cut.total_seconds(ranks_); };
      mean_seconds_ += total(std::ranges::min(choices_.back(), {}, total)) / ranks_;
    }
  }

  /// Calls `visit` with each packing, until it returns true.
  template <class Visit>
  bool any(const Visit& visit) const {
    std::vector<Cut> previous;
    for (const double limit : shard_limits(ranks_)) {
      std::vector<Cut> cuts(choices_.size());
      for (std::size_t t = 0; t < cuts.size(); ++t) cuts[t] = cheapest(choices_[t], limit);
      const auto shape = [](const Cut& cut) { return std::pair(cut.sharding, cut.shards); };
      if (std::isfinite(limit) && std::ranges::equal(cuts, previous, {}, shape, shape)) continue;
      for (const double weight : memory_weights) {
        Packing packing = pack(work_, cluster_, cutter_, cuts, weight);
        const bool fits = packing.fits();
        if (visit(std::move(packing))) return true;
        if (fits) break;
      }
      previous = std::move(cuts);
    }
    return false;
  }

 private:
  /// The largest fraction of anything that a rank has which one shard would take.
  double bulk(const Cut& cut) const {
    const double room = std::max(1.0, cluster_.memory - cutter_.model().dense_bytes());
    // A replica takes its memory on every rank, and any other table might do the same.
    const double rivals = cut.sharding == Sharding::data_parallel ? choices_.size() : 1;
    const double time = cut.shards == ranks_ ? 0 : cut.seconds / mean_seconds_;
    return std::max({time, cut.bytes * rivals / room, cut.rows * rivals / most_rows_per_rank});
  }

  Cut cheapest(const std::vector<Cut>& choices, double limit) const {
    return std::ranges::min(choices, {}, [&](const Cut& cut) {
      return std::pair(std::max(limit, bulk(cut)), cut.total_seconds(ranks_));
    });
  }

  const Workload& work_;
  const Cluster& cluster_;
  Cutter cutter_;
  int ranks_;
  std::vector<std::vector<Cut>> choices_;  ///< for each table
  double mean_seconds_ = 1e-30;            ///< of a rank, if every table had its cheapest cut
};

}  // namespace

Packing best_packing(const Workload& work, const Cluster& cluster) {
  std::optional<Packing> best;
  PackingSearch(work, cluster).any([&](Packing packing) {
    if (!best ||
        std::tuple(packing.excess_rows, packing.excess_bytes, packing.seconds * least_gain) <
            std::tuple(best->excess_rows, best->excess_bytes, best->seconds)) {
      best = std::move(packing);
    }
    return false;
  });
  return std::move(*best);
}

bool can_fit(const Workload& work, const Cluster& cluster) {
  return PackingSearch(work, cluster).any([](const Packing& packing) { return packing.fits(); });
}

}  // namespace sparsedist
