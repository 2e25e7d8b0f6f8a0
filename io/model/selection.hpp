#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "io/model/stored_table.hpp"

namespace sparsedist {

/// Collective. If the tables keep different records of use, scales each kind so that its tables'
/// total is 1 on average, as each sample reads each table. Rows with no record share that evenly.
void make_uses_comparable(World& world, std::span<StoredTable> tables);

/// The most important rows of all tables that a budget can pay for. It holds a histogram and a few
/// counts, never a list of rows, and chooses the same rows on any number of ranks.
class RowSelection {
 public:
  /// Collective. A row of table t costs costs[t].
  RowSelection(World& world, std::span<const StoredTable> tables,
               std::span<const std::int64_t> costs, std::int64_t budget);

  /// Over all ranks.
  std::int64_t kept(std::size_t table) const { return shares_[table].kept; }
  /// How many of them the lower ranks visit.
  std::int64_t kept_before(std::size_t table) const { return shares_[table].kept_before; }

  /// Visits this rank's share of a table's chosen rows, in order.
  void scan(std::size_t table, const std::function<void(const StoredTable::Row&)>& visit) const;

 private:
  struct Share {
    std::int64_t kept = 0;
    std::int64_t kept_before = 0;
    std::int64_t own_ties = 0;  ///< rows at the threshold that this rank keeps
  };

  /// Returns what is left of the budget for the rows at the threshold.
  std::int64_t find_threshold(std::span<const std::int64_t> costs, std::int64_t budget);
  void settle_ties(std::span<const std::int64_t> costs, std::int64_t budget);

  World& world_;
  std::span<const StoredTable> tables_;
  std::uint32_t threshold_ = 0;
  std::vector<Share> shares_;
};

}  // namespace sparsedist
