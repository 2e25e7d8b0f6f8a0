#include "io/model/selection.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "mpi/collectives.hpp"

namespace sparsedist {
namespace {

constexpr int grade_bits = 18;

/// The leading bits of the importance, which sort as it does. Rows within 0.1% of each other tie.
std::uint32_t grade_of(const StoredTable::Row& row) {
  return std::bit_cast<std::uint32_t>(row.importance) << 1 >> (32 - grade_bits);
}

}  // namespace

void make_uses_comparable(World& world, std::span<StoredTable> tables) {
  if (std::ranges::count(tables, tables[0].record(), &StoredTable::record) == std::ssize(tables))
    return;
  std::vector<double> totals(tables.size());
  for (std::size_t t = 0; t < tables.size(); ++t)
    tables[t].scan(world, [&](const auto& row) { totals[t] += row.use; });
  totals = all_reduce_each(world, std::move(totals), std::plus());
  for (std::size_t t = 0; t < tables.size(); ++t) {
    const StoredTable::Record kind = tables[t].record();
    double sum = 0, count = 0;
    for (std::size_t other = 0; other < tables.size(); ++other) {
      if (kind == StoredTable::Record::none ? other != t : tables[other].record() != kind) continue;
      sum += totals[other];
      ++count;
    }
    // A power of two, so that the order of the ranks' additions does not matter.
    if (sum > 0) tables[t].scale_use(std::exp2(std::round(std::log2(count / sum))));
  }
}

RowSelection::RowSelection(World& world, std::span<const StoredTable> tables,
                           std::span<const std::int64_t> costs, std::int64_t budget)
    : world_(world), tables_(tables), shares_(tables.size()) {
  settle_ties(costs, find_threshold(costs, budget));
}

std::int64_t RowSelection::find_threshold(std::span<const std::int64_t> costs,
                                          std::int64_t budget) {
  std::vector<std::int64_t> cost_of_grade(1 << grade_bits);
  for (std::size_t t = 0; t < tables_.size(); ++t) {
    tables_[t].scan(world_, [&](const auto& row) { cost_of_grade[grade_of(row)] += costs[t]; });
  }
  cost_of_grade = all_reduce(world_, std::move(cost_of_grade), [](auto& into, const auto& other) {
    for (std::size_t grade = 0; grade < into.size(); ++grade) into[grade] += other[grade];
  });
  threshold_ = cost_of_grade.size() - 1;
  while (threshold_ > 0 && cost_of_grade[threshold_] <= budget) {
    budget -= cost_of_grade[threshold_--];
  }
  return budget;
}

/// Ties go by table and then by row, which is also by rank.
void RowSelection::settle_ties(std::span<const std::int64_t> costs, std::int64_t budget) {
  struct Counts {
    std::int64_t above = 0;
    std::int64_t tied = 0;
  };
  for (std::size_t t = 0; t < tables_.size(); ++t) {
    Counts own;
    tables_[t].scan(world_, [&](const auto& row) {
      own.above += grade_of(row) > threshold_;
      own.tied += grade_of(row) == threshold_;
    });
    const std::vector<Counts> counts = all_gather(world_, own);
    Share& share = shares_[t];
    for (int rank = 0; rank < world_.size(); ++rank) {
      const std::int64_t ties = std::min(counts[rank].tied, budget / costs[t]);
      budget -= ties * costs[t];
      if (rank == world_.rank()) share = {share.kept, share.kept, ties};
      share.kept += counts[rank].above + ties;
    }
  }
}

void RowSelection::scan(std::size_t table,
                        const std::function<void(const StoredTable::Row&)>& visit) const {
  std::int64_t ties = shares_[table].own_ties;
  tables_[table].scan(world_, [&](const StoredTable::Row& row) {
    if (grade_of(row) > threshold_ || (grade_of(row) == threshold_ && ties-- > 0)) visit(row);
  });
}

}  // namespace sparsedist
