#include "io/data/suggest/penalties.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

namespace sparsedist {
namespace {

/// For lists, whose cells say little of their ids.
constexpr double usual_penalty = 4;

/// One column's part of a linear model.
struct Effects {
  Effects(const ColumnProfile& column, bool is_binned) {
    constexpr std::size_t bins = 16;
    std::vector<double> sorted, edges;
    std::ranges::copy_if(column.kept_numbers, std::back_inserter(sorted),
                         [&](double x) { return is_binned && !std::isnan(x); });
    std::ranges::sort(sorted);
    for (std::size_t i = 1; i < bins && !sorted.empty(); ++i)
      edges.push_back(sorted[i * sorted.size() / bins]);

    std::unordered_map<std::uint32_t, std::uint32_t> places;
    for (std::size_t row = 0; row < column.kept_keys.size(); ++row) {
      const double x = column.kept_numbers[row];
      const auto key = !is_binned      ? column.kept_keys[row]
                       : std::isnan(x) ? bins
                                       : std::ranges::lower_bound(edges, x) - edges.begin();
      value_of.push_back(places.try_emplace(key, places.size()).first->second);
    }
    weights.resize(places.size());
  }

  /// One Newton step for each weight, and then MacKay's update of their penalty.
  void refit(std::span<const double> targets, bool is_logistic, std::vector<double>& outputs) {
    std::vector<double> slopes(weights.size()), curvatures(weights.size());
    for (std::size_t row = 0; row < targets.size(); ++row) {
      if (std::isnan(targets[row])) continue;
      const double guess = is_logistic ? 1 / (1 + std::exp(-outputs[row])) : outputs[row];
      slopes[value_of[row]] += guess - targets[row];
      curvatures[value_of[row]] += is_logistic ? guess * (1 - guess) : 1;
    }
    // With little evidence, a middling penalty.
    double determined = 2, squares = 0.25;
    for (std::size_t v = 0; v < weights.size(); ++v) {
      double& step = slopes[v];
      step = std::clamp(-(step + penalty * weights[v]) / (curvatures[v] + penalty), -1.0, 1.0);
      weights[v] += step;
      determined += curvatures[v] / (curvatures[v] + penalty);
      squares += weights[v] * weights[v];
    }
    for (std::size_t row = 0; row < outputs.size(); ++row) outputs[row] += slopes[value_of[row]];
    penalty = determined / squares;
  }

  std::vector<std::uint32_t> value_of;  ///< each row
  std::vector<double> weights;
  double penalty = usual_penalty;
  ColumnRole* table = nullptr;
};

/// As a user's postcode is to the user. One of such a pair would take all the credit.
bool nearly_repeats(const Effects& coarse, const Effects& fine) {
  const std::size_t values = coarse.weights.size();
  if (values < 50 || values > fine.weights.size() || 2 * values < fine.weights.size()) return false;
  std::vector<std::int64_t> partner(fine.weights.size(), -1);
  for (std::size_t row = 0; row < fine.value_of.size(); ++row) {
    const std::int64_t before = std::exchange(partner[fine.value_of[row]], coarse.value_of[row]);
    if (before >= 0 && before != coarse.value_of[row]) return false;
  }
  return fine.value_of.size() >= 3 * fine.weights.size();
}

void fit(std::vector<Effects> effects, const LabelGuess& target) {
  std::vector<double> targets = target.kept;
  double rows = 0, mean = 0, variance = 0;
  for (const double y : targets) {
    if (std::isnan(y)) continue;
    const double distance = y - mean;
    mean += distance / ++rows;
    variance += (distance * (y - mean) - variance) / rows;
  }
  const bool is_logistic = target.type != TaskType::regression;
  for (double& y : targets) y = is_logistic ? y : (y - mean) / std::sqrt(variance);
  std::vector<double> outputs(targets.size(), is_logistic ? std::log(mean / (1 - mean)) : 0);

  constexpr int sweeps = 10;
  for (int sweep = 0; sweep < sweeps && variance > 0; ++sweep) {
    for (Effects& column : effects) column.refit(targets, is_logistic, outputs);
  }
  for (const Effects& column : effects) {
    if (column.table) column.table->penalty = std::min(column.table->penalty, column.penalty);
  }
}

}  // namespace

void set_penalties(const Profile& profile, std::span<const LabelGuess> targets,
                   std::vector<ColumnRole>& roles) {
  if (std::ranges::none_of(roles, &ColumnRole::rows)) return;
  std::vector<Effects> all;
  for (std::size_t c = 0; c < roles.size(); ++c) {
    ColumnRole& role = roles[c];
    if (role.is_dense && role.vector == 0) all.emplace_back(profile.columns[c], true);
    if (role.rows == 0) continue;
    role.penalty = role.split.empty() ? INFINITY : usual_penalty;
    if (role.split.empty()) all.emplace_back(profile.columns[c], false).table = &role;
  }

  std::ranges::stable_sort(all, std::greater(), [](auto& one) { return one.weights.size(); });
  std::vector<Effects> fitted;
  std::vector<std::pair<ColumnRole*, const ColumnRole*>> repeats;
  for (Effects& column : all) {
    const auto fine =
        std::ranges::find_if(fitted, std::bind_front(nearly_repeats, std::cref(column)));
    if (fine == fitted.end()) {
      fitted.push_back(std::move(column));
    } else {
      repeats.emplace_back(column.table, fine->table);
    }
  }
  std::ranges::reverse(fitted);  // so that what is coarse explains what it can

  constexpr std::size_t most_targets = 4;
  for (const LabelGuess& target : targets.first(std::min(targets.size(), most_targets)))
    fit(fitted, target);
  for (const auto& [repeat, original] : repeats) repeat->penalty = 8 * original->penalty;
}

}  // namespace sparsedist
