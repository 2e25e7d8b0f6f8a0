#include "io/data/suggest/evidence.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace sparsedist {
namespace {

struct TargetSums {
  void add(double target) { ++rows, sum += target, squares += target * target; }
  double mean() const { return sum / rows; }
  double spread() const { return squares - sum * sum / rows; }

  double rows = 0, sum = 0, squares = 0;
};

/// The targets' sums for each group that `group_of(row)` names, and over all.
template <class Key>
struct Grouped {
  template <class GroupOf>
  Grouped(std::span<const double> targets, const GroupOf& group_of) {
    for (std::size_t row = 0; row < targets.size(); ++row) {
      const std::optional<Key> group = group_of(row);
      if (!group || std::isnan(targets[row])) continue;
      groups[*group].add(targets[row]);
      all.add(targets[row]);
    }
  }

  /// The share of the targets' variance.
  double explained() const {
    double left = 0;
    for (const auto& [key, group] : groups) left += group.spread();
    return 1 - left / all.spread();
  }

  std::map<Key, TargetSums> groups;
  TargetSums all;
};

Grouped<double> by_number(const ColumnProfile& column, std::span<const double> targets) {
  return {targets, [&](std::size_t row) {
            const double number = column.kept_numbers[row];
            return std::isnan(number) ? std::nullopt : std::optional(number);
          }};
}

/// The most of the targets' variance that one threshold explains, and that a line does.
std::pair<double, double> explained_by_shape(const Grouped<double>& numbers) {
  const TargetSums& all = numbers.all;
  double centre = 0, below = 0, excess = 0, step = 0, product = 0, squares = 0;
  for (const auto& [number, group] : numbers.groups) centre += number * group.rows / all.rows;
  for (const auto& [number, group] : numbers.groups) {
    if (below > 0) step = std::max(step, excess * excess * all.rows / below / (all.rows - below));
    below += group.rows;
    excess += group.rows * (group.mean() - all.mean());
    product += (number - centre) * group.rows * (group.mean() - all.mean());
    squares += (number - centre) * (number - centre) * group.rows;
  }
  return {step / all.spread(), product * product / squares / all.spread()};
}

}  // namespace

bool gives_away(const ColumnProfile& column, const LabelGuess& target) {
  constexpr double fewest_rows = 100, few_values = 12, most = 0.95;
  const Grouped<bool> presence(target.kept, [&](auto row) { return column.kept_keys[row] != 0; });
  if (presence.all.rows < fewest_rows) return false;
  // One class of many may well be plain to see.
  if (target.type == TaskType::multiclass) return false;
  if (presence.explained() > most) return true;
  if (column.distinct() <= few_values) {
    const Grouped<std::uint32_t> values(target.kept,
                                        [&](auto row) { return column.kept_keys[row]; });
    return values.explained() > (target.type == TaskType::binary ? most : 0.9999);
  }
  const Grouped<double> numbers = by_number(column, target.kept);
  if (numbers.all.rows < presence.all.rows / 2) return false;
  const auto [by_step, by_line] = explained_by_shape(numbers);
  return target.type == TaskType::binary ? by_step > 0.99 : by_line > 0.9999;
}

IntegerPattern::IntegerPattern(const ColumnProfile& column, std::span<const LabelGuess> targets) {
  for (const LabelGuess& target : targets) {
    const auto [numbers, all] = by_number(column, target.kept);
    const double variance = all.spread() / all.rows;
    double pairs = 0, between_neighbours = 0, largest = 0, between_all = 0, trend = 0, uneven = 0;
    const TargetSums* neighbour = nullptr;
    for (double before = 0; const auto& [number, value] : numbers) {
      const double excess = value.mean() - all.mean();
      between_all += value.rows * excess * excess / variance - 1;
      trend += value.rows * excess * ((before + value.rows / 2) / all.rows - 0.5);
      before += value.rows;
      if (const TargetSums* other = std::exchange(neighbour, neighbour ? nullptr : &value)) {
        const double gap = value.mean() - other->mean();
        const double term = gap * gap / variance / (1 / value.rows + 1 / other->rows) - 1;
        between_neighbours += term;
        largest = std::max(largest, term);
        const auto [fewer, more] = std::minmax(value.rows, other->rows);
        uneven += more > 2 * fewer && (more - fewer) * (more - fewer) > 9 * (more + fewer);
        ++pairs;
      }
    }
    // One jump, as from a count of 0 to 1, is no roughness. Unrelated values would put half of
    // their differences between the pairs of neighbours.
    between_neighbours -= largest;
    is_rough |=
        between_neighbours > 4 * std::sqrt(2 * pairs) && between_neighbours > 0.2 * between_all;
    has_trend |= std::abs(trend) > 4 * std::sqrt(variance * all.rows / 12);
    is_erratic |= pairs >= 15 && uneven > pairs / 4;
  }
}

}  // namespace sparsedist
