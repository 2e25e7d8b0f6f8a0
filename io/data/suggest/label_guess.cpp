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
  if (numbers.size() > 2 && low.first >= 0 && high.first <= 1)
    return {.reason = "The label is a rate, from 0 to 1.", .type = TaskType::rate};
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
                  "threshold, at_least: {}, makes {:.0f}% positive. --regress would predict the "
                  "number, and --classify each value.",
                  numbers.size(), low.first, high.first, threshold, 100 * best_share),
      true};
}

LabelGuess guess_for_many_classes(const std::map<std::string, std::int64_t>& classes) {
  if (classes.size() > most_classes)
    throw InputError("it has more values than the limit of {} classes", most_classes);
  return {.reason = fmt::format("The label takes {} values, and each is a class.", classes.size()),
          .type = TaskType::multiclass};
}

LabelGuess guess_for_regression(const ColumnProfile& column, std::int64_t labelled) {
  for (const auto& [text, rows] : column.words.counts)
    labelled -= stands_for_nothing(text) ? rows : 0;
  if (column.numbers == 0 || column.numbers < 0.9 * labelled)
    throw InputError("it does not hold numbers, but {}", column.words.listed());
  if (column.lowest == column.highest) throw InputError("it has only one value, {}", column.lowest);
  return {.reason = fmt::format("The target is a number, from {:g} to {:g}.", column.lowest,
                                column.highest),
          .type = TaskType::regression};
}

std::vector<double> kept_targets(const ColumnProfile& column, const LabelGuess& guess,
                                 bool is_numeric,
                                 const std::map<std::string, std::int64_t>& classes) {
  std::vector<double> targets = column.kept_numbers;
  if (is_numeric) {
    for (double& target : targets) {
      if (guess.type == TaskType::binary && !std::isnan(target))
        target = target >= guess.spec.at_least.value_or(1);
    }
    return targets;
  }
  std::vector<std::string> positive = guess.spec.positive;
  if (guess.type == TaskType::multiclass)
    positive = {std::ranges::max_element(classes, {}, [](auto& one) { return one.second; })->first};
  if (positive.empty()) positive = {"true"};
  std::unordered_map<std::uint32_t, double> sides;
  for (const auto& [text, value] : column.values) {
    if (const std::string key = label_key(text); classes.contains(key))
      sides[key_of(text)] = std::ranges::count(positive, key);
  }
  std::ranges::transform(column.kept_keys, targets.begin(),
                         [&](std::uint32_t key) { return sides.contains(key) ? sides[key] : NAN; });
  return targets;
}

LabelGuess guess_for_classes(const std::map<std::string, std::int64_t>& classes,
                             const std::vector<std::string>& given) {
  LabelCounts all;
  for (const auto& [key, rows] : classes) all.add(key, rows);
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
  if (classes.size() > 2 && unknown.size() == classes.size())
    return guess_for_many_classes(classes);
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

bool stands_for_nothing(const std::string& text) {
  constexpr std::array spellings{"?",   "-",    "--",   ".",   "na",  "n/a",
                                 "nan", "none", "null", "\\n", "inf", "-inf"};
  return text.starts_with('#') || std::ranges::count(spellings, lower_case(text)) > 0;
}

std::vector<std::string> missing_among_numbers(const ColumnProfile& column) {
  const Missing by_default({}, column.name);
  std::vector<std::string> spellings;
  for (const auto& [text, count] : column.words.counts) {
    if (by_default(text)) continue;
    if (spellings.empty()) spellings = by_default.spellings();
    spellings.push_back(text);
  }
  return spellings;
}

LabelGuess guess_label(const ColumnProfile& column, std::int64_t rows, TaskType asked,
                       const std::vector<std::string>& positive) {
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

  labelled *= static_cast<std::int64_t>(column.thinning);
  const bool is_numeric =
      asked == TaskType::regression || (asked == TaskType::binary && positive.empty() &&
                                        !has_known_word && column.numbers >= 0.9 * labelled);
  if (!is_numeric && classes.size() == 1)
    throw InputError("it has only one value, {}", in_quotes(classes.begin()->first));
  LabelGuess guess = asked == TaskType::regression   ? guess_for_regression(column, labelled)
                     : asked == TaskType::multiclass ? guess_for_many_classes(classes)
                     : is_numeric                    ? guess_for_numbers(column)
                                                     : guess_for_classes(classes, positive);
  guess.spec.column = column.name;
  guess.unlabelled = rows - (is_numeric ? column.numbers : labelled);
  if (is_numeric) guess.missing = missing_among_numbers(column);
  guess.kept = kept_targets(column, guess, is_numeric, classes);
  return guess;
}

}  // namespace sparsedist
