#include "io/data/suggest/label_guess.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "io/data/text.hpp"
#include "mpi/error.hpp"

namespace sparsedist {
namespace {

enum class Side { unknown, positive, negative };

Side side_of_word(const std::string& key) {
  static const std::set<std::string> positive = {
      "1",          "true",    "t",     "yes",      "y",        "positive",  "pos",
      "click",      "clicked", "buy",   "bought",   "purchase", "purchased", "converted",
      "conversion", "like",    "liked", "accepted", "success",  "ja",        "oui",
      "si",         "sí",      "sim",   "да",       "wahr",     "vrai",      "verdadero"};
  static const std::set<std::string> negative = {
      "0",          "-1",     "false",   "f",        "no",       "n",       "negative",
      "neg",        "ignore", "ignored", "skip",     "skipped",  "view",    "viewed",
      "impression", "none",   "dislike", "disliked", "rejected", "failure", "nein",
      "non",        "não",    "нет",     "falsch",   "faux",     "falso"};
  if (positive.contains(key)) return Side::positive;
  if (negative.contains(key)) return Side::negative;
  const std::string joined = name_key(key);
  for (const std::string_view prefix : {"not", "non", "no", "un"}) {
    if (joined.starts_with(prefix) && positive.contains(joined.substr(prefix.size())))
      return Side::negative;
  }
  return Side::unknown;
}

/// At the threshold that comes nearest to halving the rows.
LabelGuess guess_for_numbers(const ColumnProfile& column) {
  std::map<double, std::int64_t> numbers;
  std::int64_t rows = 0;
  for (const auto& [text, value] : column.values) {
    if (std::isnan(value.number)) continue;
    numbers[value.number] += value.rows;
    rows += value.rows;
  }
  const auto& [low, high] = std::pair(*numbers.begin(), *numbers.rbegin());
  if (numbers.size() == 1) throw InputError("it has only one value, {}", low.first);
  if (numbers.size() == 2 && (low.first == 0 || low.first == -1) && high.first == 1) {
    return {{},
            fmt::format("The label is binary, and {:.3g}% positive.", 100.0 * high.second / rows)};
  }
  double threshold = high.first, best_share = 2;
  for (std::int64_t above = rows; const auto& [value, count] : numbers) {
    const double share = static_cast<double>(above) / rows;
    if (std::abs(share - 0.5) <= std::abs(best_share - 0.5)) {
      threshold = value;
      best_share = share;
    }
    above -= count;
  }
  return {
      {.at_least = threshold},
      fmt::format("The label is not binary: it takes {} values, from {:g} to {:g}. The suggested "
                  "threshold, at_least: {}, makes {:.0f}% positive.",
                  numbers.size(), low.first, high.first, threshold, 100 * best_share),
      false};
}

LabelGuess guess_for_classes(const std::map<std::string, std::int64_t>& classes,
                             const std::vector<std::string>& given) {
  LabelCounts all;
  for (const auto& [key, rows] : classes) all.add(key, rows);
  if (classes.size() == 1) throw InputError("it has only one value, {}", all.listed());
  std::set<std::string> given_keys;
  for (const std::string& value : given) {
    if (!classes.contains(*given_keys.insert(label_key(trim(value))).first)) {
      throw InputError("--positive {} is none of its values: {}", in_quotes(value), all.listed());
    }
  }
  std::map<Side, std::vector<std::string>> sides;
  for (const auto& [key, rows] : classes) {
    const Side said = given_keys.contains(key) ? Side::positive : Side::negative;
    sides[given.empty() ? side_of_word(key) : said].push_back(key);
  }
  auto &positive = sides[Side::positive], &negative = sides[Side::negative],
       &unknown = sides[Side::unknown];
  if (classes.size() == 2 && positive.size() == 1 && negative.empty()) std::swap(negative, unknown);
  if (positive.empty() || negative.empty() || !unknown.empty()) {
    throw InputError("say with --positive which of its values to predict: {}", all.listed());
  }

  double rows = 0, positives = 0;
  for (const auto& [key, count] : classes) rows += count;
  for (const std::string& key : positive) positives += classes.at(key);
  LabelGuess guess{.reason = fmt::format("The label takes {} values, and is {:.3g}% positive.",
                                         classes.size(), 100 * positives / rows)};
  if (positive == std::vector<std::string>{"true"} && negative == std::vector<std::string>{"false"})
    return guess;
  constexpr std::size_t most_listed = 10;
  guess.spec.positive = positive;
  guess.spec.negative =
      negative.size() <= most_listed ? negative : std::vector<std::string>{all_others};
  return guess;
}

}  // namespace

LabelGuess guess_label(const Profile& profile, const std::vector<std::string>& positive) {
  const ColumnProfile& column = profile.columns[profile.label];
  const Missing is_missing({}, column.name);
  std::map<std::string, std::int64_t> classes;
  std::int64_t labelled = 0;
  bool has_known_word = false;
  for (const auto& [text, value] : column.values) {
    if (is_missing(text)) continue;
    classes[label_key(text)] += value.rows;
    labelled += value.rows;
    has_known_word |= std::isnan(value.number) && side_of_word(label_key(text)) != Side::unknown;
  }
  if (labelled == 0) throw InputError("it is empty");

  const bool is_numeric =
      positive.empty() && !has_known_word && column.numbers >= 0.9 * labelled * column.thinning;
  LabelGuess guess = is_numeric ? guess_for_numbers(column) : guess_for_classes(classes, positive);
  guess.spec.column = column.name;
  guess.unlabelled = profile.rows - (is_numeric ? column.numbers : labelled);
  return guess;
}

}  // namespace sparsedist
