#include "lib/metrics/ranking_totals.hpp"

#include <cmath>

#include "mpi/collectives.hpp"

namespace sparsedist {
namespace {

double value_of_ranking(Measure measure, std::span<const Ranked> best,
                        std::span<const std::uint32_t> relevant) {
  using enum Metric;
  const auto gain_at = [](std::size_t place) { return 1 / std::log2(place + 2); };
  double hits = 0, gain = 0, ideal = 0;
  for (std::size_t place = 0; place < std::min<std::size_t>(measure.k, best.size()); ++place) {
    if (!std::ranges::binary_search(relevant, best[place].item)) continue;
    ++hits;
    gain += gain_at(place);
  }
  if (hits == 0) return 0;
  if (measure.metric == hit || measure.metric == popular_hit) return 1;
  if (measure.metric == recall || measure.metric == popular_recall) return hits / relevant.size();
  for (std::size_t place = 0; place < std::min<std::size_t>(measure.k, relevant.size()); ++place)
    ideal += gain_at(place);
  return gain / ideal;
}

void add_to_part(std::vector<double>& sums, std::size_t part, std::span<const double> terms) {
  sums.resize(std::max(sums.size(), (part + 1) * terms.size()));
  for (std::size_t i = 0; i < terms.size(); ++i) sums[part * terms.size() + i] += terms[i];
}

}  // namespace

RankingTotals::RankingTotals(const Schema& schema, Breakdown breakdown)
    : task_(schema.tasks[0]),
      popular_(*schema.catalogue),
      breakdown_(std::move(breakdown)),
      measures_(measures_of(task_, false)),
      columns_(breakdown_.segments.size()),
      by_column_(columns_.size()) {}

RankingTotals::Sums RankingTotals::of_user(const Recommendation& user) const {
  const auto popular = popular_.best(std::ranges::max(task_.retrieval.cutoffs), user.excluded);
  Sums terms(measures_.size() + 1, 1);
  std::ranges::transform(measures_, terms.begin(), [&](Measure measure) {
    return value_of_ranking(measure, measure.is_baseline() ? popular : user.best, user.relevant);
  });
  return terms;
}

void RankingTotals::add(std::span<const Recommendation> batch) {
  std::vector<std::int64_t> rows(batch.size());
  std::ranges::transform(batch, rows.begin(), &Recommendation::row);
  std::vector<Breakdown::Cells> cells(columns_.size());
  for (std::size_t c = 0; c < cells.size(); ++c)
    cells[c] = breakdown_.read(breakdown_.segments[c], rows);
  for (std::size_t b = 0; b < batch.size(); ++b) {
    const Sums terms = of_user(batch[b]);
    add_to_part(whole_, 0, terms);
    for (std::size_t c = 0; c < cells.size(); ++c)
      add_to_part(by_column_[c], columns_[c].part_of(cells[c][b]), terms);
  }
}

std::vector<Figures> RankingTotals::merged(World& world, const Sums& sums,
                                           const AgreedParts& parts) const {
  const std::size_t width = measures_.size() + 1;
  Sums all(parts.names.size() * width);
  for (std::size_t own = 0; own < sums.size() / width; ++own)
    add_to_part(all, parts.of_own[own], std::span(sums).subspan(own * width, width));
  all = all_reduce_each(world, std::move(all), std::plus());

  std::vector<Figures> found(parts.names.size());
  for (const double* part = all.data(); Figures & figures : found) {
    figures.samples = std::llround(part[width - 1]);
    for (const Measure measure : measures_) figures.values[measure] = *part++ / figures.samples;
    ++part;
  }
  return found;
}

Evaluation RankingTotals::over_ranks(World& world) const {
  TaskEvaluation found{task_.name, task_.type, merged(world, whole_, {{""}, {0}})[0]};
  for (std::size_t c = 0; c < columns_.size(); ++c) {
    const AgreedParts parts = columns_[c].agree(world);
    for (std::size_t part = 0; const Figures& figures : merged(world, by_column_[c], parts))
      found.segments.push_back({breakdown_.segments[c], parts.names[part++], figures});
  }
  return {found.figures.samples, NAN, {found}};
}

}  // namespace sparsedist
