#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "io/data/data_spec.hpp"

namespace sparsedist {

/// The rows of a holdout that no arithmetic can find.
struct MarkedRows {
  explicit MarkedRows(std::vector<std::uint64_t> marks);

  std::vector<std::uint64_t> bits;   ///< one for each row, in rows / 64 + 1 words
  std::vector<std::int64_t> before;  ///< how many are set before each word
};

/// Some of a data set's rows, in order: all, the holdout, or the rest.
///
/// A `hash` holdout takes from every group of 64 rows its fair number, chosen by a hash of the
/// group's number. So the kth selected row is found by arithmetic, with no index in memory.
class Selection {
 public:
  enum class Side { training, holdout };

  explicit Selection(std::int64_t rows) : size_(rows) {}
  Selection(std::int64_t rows, double holdout, HoldoutBy by, Side side);
  Selection(std::int64_t rows, std::shared_ptr<const MarkedRows> held, Side side);

  std::int64_t size() const { return size_; }
  /// Writes the row numbers of `count` selected samples, from the `first` on.
  void find_rows(std::int64_t first, std::int64_t count, std::int64_t* rows) const;

 private:
  void count_in_groups(std::int64_t rows);
  std::int64_t held_before(std::int64_t group) const;
  std::int64_t selected_before(std::int64_t group) const;
  std::uint64_t selected_in(std::int64_t group) const;

  std::int64_t size_ = 0;
  std::int64_t first_row_ = 0;
  std::int64_t groups_ = 0;     ///< none unless rows are selected by hash or by marks
  std::uint64_t fraction_ = 0;  ///< in units of 2^-32
  Side side_ = Side::training;
  std::shared_ptr<const MarkedRows> marked_;
};

}  // namespace sparsedist
