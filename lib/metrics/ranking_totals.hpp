#pragma once

#include "lib/metrics/evaluation_totals.hpp"
#include "lib/metrics/recommendation.hpp"

namespace sparsedist {

/// One rank's totals towards the metrics of retrieval, in which every user counts once.
class RankingTotals {
 public:
  /// The schema must outlive it.
  RankingTotals(const Schema& schema, Breakdown breakdown);

  void add(std::span<const Recommendation> batch);
  /// Collective; every rank gets the metrics of all ranks' users pooled.
  Evaluation over_ranks(World& world) const;

 private:
  /// For each part, a sum for each measure and then the number of users.
  using Sums = std::vector<double>;

  Sums of_user(const Recommendation& user) const;
  std::vector<Figures> merged(World& world, const Sums& sums, const AgreedParts& parts) const;

  const TaskSpec& task_;
  PopularItems popular_;
  Breakdown breakdown_;
  std::vector<Measure> measures_;
  Sums whole_;
  std::vector<SegmentValues> columns_;
  std::vector<Sums> by_column_;
};

}  // namespace sparsedist
