#include "io/data/suggest/roles.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "io/data/read/ids.hpp"
#include "io/data/read/number_text.hpp"
#include "io/data/suggest/event_time.hpp"
#include "io/data/suggest/evidence.hpp"
#include "io/data/suggest/penalties.hpp"
#include "io/data/text.hpp"
#include "mpi/error.hpp"

namespace sparsedist {
namespace {

template <class Predicate>
double share_of_cells(const ColumnProfile& column, Predicate&& holds) {
  double cells = 0, all = 0;
  for (const auto& [text, value] : column.values) {
    cells += holds(text) ? value.rows : 0;
    all += value.rows;
  }
  return cells / all;
}

/// Numbers, but for a few kinds of gaps and spreadsheets' errors. Beside a few numbers, as in
/// sizes, a common word is one more class.
bool is_numeric(const ColumnProfile& column) {
  constexpr std::size_t most_words = 10;
  double others = column.present - column.numbers;
  for (const auto& [text, rows] : column.words.counts)
    others -= stands_for_nothing(text) ? rows : 0;
  const double allowed = column.distinct() > 100 ? 0.5 : 0.02;
  return column.numbers > 0 && column.words.counts.size() <= most_words &&
         others <= allowed * column.present;
}

/// Counts the ids of the unread rows too.
ColumnRole table_for(const TextCounts& ids, double thinning, const Profile& profile,
                     const std::string& what) {
  const auto seen_once = std::ranges::count_if(ids, [](auto& id) { return id.second.rows == 1; });
  const double expected =
      thinning * (ids.size() + seen_once * (profile.all_rows / profile.rows - 1));
  ColumnRole role{.reason = fmt::format("{}, {}{:.0f} distinct", what, thinning > 1 ? "about " : "",
                                        thinning * ids.size()),
                  .rows = rows_for(expected),
                  .ids = expected};
  constexpr double most_hashed_ids = 16'384;
  const bool are_unknown = expected > 1.5 * thinning * ids.size();
  if (expected > most_hashed_ids || are_unknown) give_each_id_a_row(role, profile);
  return role;
}

ColumnRole role_of_ids(const ColumnProfile& column, const Profile& profile,
                       const char* what = "ids") {
  if (column.present >= 50 &&
      share_of_cells(column, [&](auto& text) { return column.values.at(text).rows == 1; }) > 0.9) {
    return {.reason = "nearly every row has its own value, so nothing can be learned of one"};
  }
  return table_for(column.values, column.thinning, profile, what);
}

bool is_padded(const std::string& text) {
  return text.size() > 1 && text[0] == '0' && text.find_first_not_of("0123456789") == text.npos;
}

std::vector<double> numbers_kept(const ColumnProfile& column) {
  std::vector<double> numbers;
  std::ranges::copy_if(column.kept_numbers, std::back_inserter(numbers),
                       [](double x) { return !std::isnan(x); });
  return numbers;
}

ColumnRole role_of_measure(const ColumnProfile& column) {
  return {.reason = column.dates > 0
                        ? "dates"
                        : fmt::format("numbers from {:g} to {:g}", column.lowest, column.highest),
          .is_dense = true,
          .missing = missing_among_numbers(column)};
}

ColumnRole role_of_numbers(const ColumnProfile& column, const Profile& profile,
                           std::span<const LabelGuess> targets) {
  const std::vector<double> numbers = numbers_kept(column);
  if (column.dates > 0 || std::ranges::any_of(numbers, [](double x) { return x != std::floor(x); }))
    return role_of_measure(column);

  const double low = column.lowest, high = column.highest;
  const bool are_unique = column.present >= 50 && std::ranges::all_of(column.values, [](auto& one) {
                            return one.second.rows == 1;
                          });
  if (are_unique && (high - low < 2 * profile.all_rows || std::ranges::is_sorted(numbers)))
    return {.reason = "it numbers the rows"};
  if (is_called_id(column.name) || std::max(high, -low) > 0x1p53)
    return role_of_ids(column, profile);
  if (share_of_cells(column, is_padded) > 0)
    return role_of_ids(column, profile, "codes with leading zeros");

  double typical_size = 0;
  for (const double x : numbers) typical_size += std::log1p(std::abs(x)) / std::ssize(numbers);
  const bool has_long_tail = std::max(high, -low) > 30 * std::exp(typical_size);
  const IntegerPattern pattern(column, targets);
  const bool repeat = column.distinct() >= 100 && column.present >= 2 * column.distinct();
  const bool is_aimless = !targets.empty() && !has_long_tail && !pattern.has_trend;
  // A few values each get a ramp of their own anyway.
  const bool are_many = column.distinct() > 16;
  const char* why = pattern.is_rough ? "integers whose neighbours differ in the target"
                    : are_many && pattern.is_erratic ? "integers whose neighbours differ in number"
                    : is_aimless && repeat ? "repeated integers with no trend in the target"
                    : is_aimless && are_unique && low >= 1e5 ? "long integers"
                                                             : nullptr;
  if (!why && repeat && column.distinct() >= 200 && !has_long_tail) why = "repeated integers";
  if (!why) return role_of_measure(column);
  ColumnRole role = role_of_ids(column, profile, why);
  // As with round sums of money, both the size and the very value may tell.
  if (pattern.has_trend && (has_long_tail || !pattern.is_rough)) {
    role.is_dense = true;
    role.missing = missing_among_numbers(column);
    role.reason += ", yet with a trend";
  }
  return role;
}

TextCounts listed_ids(const ColumnProfile& column, const char* separator) {
  TextCounts ids;
  for (const auto& value : column.values) {
    for_each_listed_id(value.first, separator, true, [&](std::string_view id) {
      ids[std::string(id)].rows += value.second.rows;
    });
  }
  return ids;
}

/// How many numbers each cell holds, if that is always the same few and they are no ids; else 0.
int vector_length(const ColumnProfile& column) {
  const NumberReader reader({}, column.name);
  std::size_t length = 0, fractions = 0;
  std::vector<std::string_view> items;
  for (const auto& [text, value] : column.values) {
    reader.split_vector(text, items);
    if (items.empty()) continue;
    if (length > 0 && items.size() != length) return 0;
    length = items.size();
    for (const std::string_view item : items) {
      const std::optional<double> number = to_number(item);
      if (!number) return 0;
      fractions += *number != std::floor(*number);
    }
  }
  return length > 1 && fractions > 0 ? static_cast<int>(length) : 0;
}

ColumnRole role_of_text(const ColumnProfile& column, const Profile& profile) {
  if (const int length = vector_length(column))
    return {.reason = "several numbers a cell", .is_dense = true, .vector = length};
  const auto is_bracketed = [](const std::string& text) {
    return text.starts_with('[') && text.ends_with(']');
  };
  const bool has_brackets = share_of_cells(column, is_bracketed) > 0.9;
  // Lists combine fewer ids into more cells. Prose has more words than cells.
  for (const char* separator : {"|", ";", ",", " "}) {
    const auto holds_it = [&](const std::string& text) {
      return text.find(separator) != text.npos;
    };
    if (share_of_cells(column, holds_it) < 0.05) continue;
    const TextCounts ids = listed_ids(column, separator);
    if (*separator != '|' && !has_brackets && ids.size() > 0.7 * column.values.size()) continue;
    ColumnRole role = table_for(ids, 1, profile, "lists of ids");
    role.split = separator;
    return role;
  }
  const auto is_phrase = [](const std::string& text) { return std::ranges::count(text, ' ') > 1; };
  if (column.values.size() > 500 && share_of_cells(column, is_phrase) > 0.5) {
    if (column.present < 2 * column.distinct()) return {.reason = "it is free text"};
    ColumnRole role = table_for(listed_ids(column, " "), 1, profile, "the words of repeated names");
    role.split = " ";
    return role;
  }
  return role_of_ids(column, profile);
}

/// Why no job should use the column, or null.
const char* why_unusable(const ColumnProfile& column, const Profile& profile) {
  if (column.name.empty()) return "it has no name";
  if (std::ranges::count(profile.columns, column.name, &ColumnProfile::name) > 1) {
    return "another column has the same name";
  }
  if (column.present == 0) return "it is empty";
  if (column.values.empty()) return "its cells are too long";
  if (column.distinct() == 1 && column.present == profile.rows) return "it is constant";
  return nullptr;
}

ColumnRole role_as_said(const ColumnProfile& column, const Profile& profile, Said said) {
  if (said == Said::target) return {.is_target = true};
  if (said == Said::drop) return {.reason = "--drop names it"};
  if (said == Said::user || said == Said::item) {
    if (column.present == 0) throw InputError("column {} is empty", in_quotes(column.name));
    return table_for(column.values, column.thinning, profile,
                     said == Said::user ? "users" : "items");
  }
  if (said == Said::dense) {
    if (vector_length(column) > 0) return role_of_text(column, profile);
    if (column.numbers > 0 && column.words.counts.size() <= 10) return role_of_measure(column);
    throw InputError("column {} does not hold numbers, but {}", in_quotes(column.name),
                     column.present > 0 ? column.words.listed() : "nothing");
  }
  const ColumnRole guess = is_numeric(column) ? ColumnRole{} : role_of_text(column, profile);
  return guess.rows > 0 ? guess : table_for(column.values, column.thinning, profile, "ids");
}

void mark_leaks(const Profile& profile, std::span<const LabelGuess> targets,
                std::span<const Said> said, std::vector<ColumnRole>& roles) {
  std::vector<ColumnRole> checked = roles;
  for (std::size_t c = 0; c < roles.size(); ++c) {
    if (said[c] != Said::nothing || !roles[c].is_used()) continue;
    for (const LabelGuess& target : targets) {
      if (!gives_away(profile.columns[c], target)) continue;
      checked[c] = {.reason = fmt::format("it gives {} away; --ids or --dense would keep it",
                                          in_quotes(target.spec.column)),
                    .is_doubtful = true};
    }
  }
  // If there is nothing else, the task is simply easy.
  if (std::ranges::any_of(checked, &ColumnRole::is_used)) roles = std::move(checked);
}

}  // namespace

std::int64_t rows_for(double ids, bool tell_much) {
  return 1024 * std::llround(std::ceil(std::max((tell_much ? 64 : 16) * ids, 1.0) / 1024));
}

void give_each_id_a_row(ColumnRole& role, const Profile& profile) {
  const double room = (profile.all_rows > profile.rows ? 3 : 2) * role.ids;
  role.rows = 1024 * std::llround(std::ceil(std::clamp(room, 1.0, 0x1p23) / 1024));
  role.is_collision_free = true;
}

bool is_called_id(const std::string& name) {
  const auto is_lower = [](char c) { return c >= 'a' && c <= 'z'; };
  const auto is_upper = [](char c) { return c >= 'A' && c <= 'Z'; };
  std::size_t begin = name.size();
  while (begin > 0 && is_lower(name[begin - 1])) --begin;
  while (begin > 0 && is_upper(name[begin - 1])) --begin;
  return lower_case(name.substr(begin)) == "id";
}

std::vector<ColumnRole> guess_roles(const Profile& profile, std::span<const LabelGuess> targets,
                                    std::span<const Said> said) {
  const int time = find_time(profile, said);
  std::vector<ColumnRole> roles;
  for (int c = 0; const ColumnProfile& column : profile.columns) {
    if (c == time && (said[c] == Said::time || !targets.empty())) {
      roles.push_back({.reason = "later rows would lie outside its range", .is_time = true});
    } else if (said[c] != Said::nothing) {
      roles.push_back(role_as_said(column, profile, said[c]));
    } else if (const char* reason = why_unusable(column, profile)) {
      roles.push_back({reason});
    } else {
      roles.push_back(is_numeric(column) ? role_of_numbers(column, profile, targets)
                                         : role_of_text(column, profile));
    }
    ++c;
  }
  if (targets.empty()) return roles;
  mark_leaks(profile, targets, said, roles);
  set_penalties(profile, targets, roles);
  for (std::size_t c = 0; c < roles.size(); ++c) {
    constexpr double tells_little = 12;
    ColumnRole& role = roles[c];
    if (role.penalty <= tells_little || said[c] == Said::user || said[c] == Said::item) continue;
    if (!role.is_collision_free) role.rows = rows_for(role.ids, false);
    if (role.is_dense) role = role_of_measure(profile.columns[c]);
  }
  return roles;
}

}  // namespace sparsedist
