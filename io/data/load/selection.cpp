#include "io/data/load/selection.hpp"

#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

#include "io/data/scramble.hpp"

namespace sparsedist {
namespace {

constexpr int group_rows = 64;

}  // namespace

MarkedRows::MarkedRows(std::vector<std::uint64_t> marks) : bits(std::move(marks)) {
  before.reserve(bits.size());
  for (std::int64_t count = 0; const std::uint64_t word : bits)
    before.push_back(std::exchange(count, count + std::popcount(word)));
}

Selection::Selection(std::int64_t rows, double holdout, HoldoutBy by, Side side) : side_(side) {
  if (by == HoldoutBy::tail || holdout == 0) {
    const std::int64_t held = std::llround(holdout * rows);
    size_ = side == Side::holdout ? held : rows - held;
    first_row_ = side == Side::holdout ? rows - held : 0;
    return;
  }
  fraction_ = std::llround(std::ldexp(holdout, 32));
  count_in_groups(rows);
}

Selection::Selection(std::int64_t rows, std::shared_ptr<const MarkedRows> held, Side side)
    : side_(side), marked_(std::move(held)) {
  count_in_groups(rows);
}

void Selection::count_in_groups(std::int64_t rows) {
  const std::int64_t last = rows / group_rows;
  groups_ = last + 1;
  const std::uint64_t present = (std::uint64_t{1} << rows % group_rows) - 1;
  size_ = selected_before(last) + std::popcount(selected_in(last) & present);
}

std::int64_t Selection::held_before(std::int64_t group) const {
  if (marked_) return marked_->before[group];
  return static_cast<std::int64_t>((__uint128_t{fraction_} * group * group_rows + (1U << 31)) >>
                                   32);
}

std::int64_t Selection::selected_before(std::int64_t group) const {
  return side_ == Side::holdout ? held_before(group) : group * group_rows - held_before(group);
}

/// A bit for each row, by Floyd's method of drawing a subset.
std::uint64_t Selection::selected_in(std::int64_t group) const {
  if (marked_) return side_ == Side::holdout ? marked_->bits[group] : ~marked_->bits[group];
  const std::int64_t quota = held_before(group + 1) - held_before(group);
  const std::uint64_t key = scramble(0, group);
  std::uint64_t held = 0;
  for (std::int64_t top = group_rows - quota; top < group_rows; ++top) {
    const std::uint64_t drawn = std::uint64_t{1} << scale_below(scramble(key, top), top + 1);
    held |= held & drawn ? std::uint64_t{1} << top : drawn;
  }
  return side_ == Side::holdout ? held : ~held;
}

void Selection::find_rows(std::int64_t first, std::int64_t count, std::int64_t* rows) const {
  if (groups_ == 0) return std::iota(rows, rows + count, first_row_ + first);

  std::int64_t group = 0;
  for (std::int64_t end = groups_; end - group > 1;) {
    const std::int64_t middle = std::midpoint(group, end);
    (selected_before(middle) <= first ? group : end) = middle;
  }
  for (std::int64_t k = selected_before(group) - first; k < count; ++group) {
    for (auto bits = selected_in(group); bits != 0 && k < count; bits &= bits - 1, ++k) {
      if (k >= 0) rows[k] = group * group_rows + std::countr_zero(bits);
    }
  }
}

}  // namespace sparsedist
