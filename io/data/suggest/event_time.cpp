#include "io/data/suggest/event_time.hpp"

#include <algorithm>
#include <numeric>

namespace sparsedist {
namespace {

/// Dates, or counts of seconds since 1970 in some unit, on every row. Older ones are more likely
/// of births.
bool may_order_rows(const ColumnProfile& column, const Profile& profile) {
  constexpr double year_1985 = 4.7e8, year_2040 = 2.2e9, hour = 3600;
  if (column.numbers < profile.rows || column.distinct() < 10) return false;
  if (column.dates > 0) return column.dates == column.numbers && column.lowest > year_1985;
  return !is_called_id(column.name) &&
         std::ranges::any_of(std::array{1.0, 1e3, 1e6, 1e9}, [&](double unit) {
           return column.lowest > year_1985 * unit && column.highest < year_2040 * unit &&
                  column.highest - column.lowest > hour * unit;
         });
}

}  // namespace

/// Of several, such as a user's signing up and the click, the events' own is the latest.
int find_time(const Profile& profile, std::span<const Said> said) {
  if (const auto named = std::ranges::find(said, Said::time); named != said.end())
    return static_cast<int>(named - said.begin());
  int found = -1;
  double latest = 0;
  for (int c = 0; c < std::ssize(said); ++c) {
    const ColumnProfile& column = profile.columns[c];
    if (said[c] != Said::nothing || !may_order_rows(column, profile)) continue;
    double mean =
        std::reduce(column.kept_numbers.begin(), column.kept_numbers.end()) / profile.kept_rows;
    while (mean > 1e10) mean /= 1000;
    if (mean > latest) found = c, latest = mean;
  }
  return found;
}

}  // namespace sparsedist
