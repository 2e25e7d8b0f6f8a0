#include "io/data/suggest/roles.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>

#include "io/data/read/cells.hpp"
#include "io/data/text.hpp"

namespace sparsedist {
namespace {

using Kind = ColumnRole::Kind;
using NumberCounts = std::map<double, std::int64_t>;

/// Empty unless every value is a finite number.
NumberCounts as_numbers(const ColumnProfile& column) {
  NumberCounts numbers;
  for (const auto& [text, count] : column.values) {
    const auto number = to_number(text);
    if (!number || !std::isfinite(*number)) return {};
    numbers[*number] += count;
  }
  return numbers;
}

template <class Predicate>
double share_of_cells(const ColumnProfile& column, Predicate&& holds) {
  double cells = 0;
  for (const auto& [text, count] : column.values) cells += holds(text) ? count : 0;
  return cells / column.present;
}

/// "userId", "item_id" and "zip", but not "paid".
bool is_named_like_ids(const std::string& name) {
  constexpr std::array endings{"id",      "ids",      "uid",  "userid", "itemid", "movieid",
                               "code",    "zip",      "key",  "user",   "item",   "movie",
                               "product", "category", "type", "site",   "store",  "campaign"};
  const auto is_lower = [](char c) { return c >= 'a' && c <= 'z'; };
  const auto is_upper = [](char c) { return c >= 'A' && c <= 'Z'; };
  std::size_t begin = name.size();
  while (begin > 0 && is_lower(name[begin - 1])) --begin;
  while (begin > 0 && is_upper(name[begin - 1])) --begin;
  return std::ranges::find(endings, lower_case(name.substr(begin))) != endings.end();
}

TextCounts split_values(const TextCounts& values, char separator) {
  TextCounts ids;
  for (const auto& [text, count] : values) {
    for (std::size_t begin = 0, end = 0; begin < text.size(); begin = end + 1) {
      end = std::min(text.find(separator, begin), text.size());
      const auto id = trim(std::string_view(text).substr(begin, end - begin));
      if (!id.empty()) ids[std::string(id)] += count;
    }
  }
  return ids;
}

/// Sizes a table so that few ids share a row, counting those that the unread rows will bring.
ColumnRole table_for(const TextCounts& ids, const Profile& profile, const std::string& what) {
  const auto seen_once = std::ranges::count_if(ids, [](auto& id) { return id.second == 1; });
  const double expected = ids.size() + seen_once * (profile.all_rows / profile.rows - 1);
  const double roomy = std::min(8 * expected, std::max(2 * expected, 0x1p20));
  const auto rows = std::bit_ceil(static_cast<std::uint64_t>(std::clamp(roomy, 0x1p10, 0x1p23)));
  return {.kind = Kind::ids,
          .reason = fmt::format("{}, {} distinct", what, ids.size()),
          .rows = static_cast<std::int64_t>(rows)};
}

ColumnRole role_of_ids(const ColumnProfile& column, const Profile& profile) {
  if (column.present >= 50 && column.values.size() > 0.95 * column.present) {
    return {.reason = "nearly every row has its own value, so nothing can be learned of one"};
  }
  return table_for(column.values, profile, "ids");
}

ColumnRole role_of_numbers(const ColumnProfile& column, const NumberCounts& numbers,
                           const Profile& profile) {
  const double low = numbers.begin()->first;
  const double high = numbers.rbegin()->first;
  const bool are_whole = std::ranges::all_of(
      numbers, [](auto& entry) { return entry.first == std::floor(entry.first); });
  const bool count_rows = std::ssize(numbers) == profile.rows && high - low + 1 == profile.rows;
  if (are_whole && count_rows && profile.rows >= 50) return {.reason = "it numbers the rows"};
  if (are_whole && (is_named_like_ids(column.name) || std::max(high, -low) > 0x1p62)) {
    return role_of_ids(column, profile);
  }
  double typical_size = 0;
  for (const auto& [value, count] : numbers) typical_size += count * std::log1p(std::abs(value));
  const bool has_long_tail = std::max(high, -low) > 30 * std::exp(typical_size / column.present);
  return {.kind = Kind::dense,
          .reason = fmt::format("numbers from {:g} to {:g}{}", low, high,
                                has_long_tail ? ", with a long tail" : ""),
          .transform = has_long_tail ? DenseTransform::log : DenseTransform::standard};
}

ColumnRole role_of_text(const ColumnProfile& column, const Profile& profile) {
  const auto is_number = [](const std::string& text) { return to_number(text).has_value(); };
  const auto has_one_comma = [&](std::string text) {
    if (const auto comma = text.find(','); comma != std::string::npos) text[comma] = '.';
    return is_number(text);
  };
  if (!is_named_like_ids(column.name) && share_of_cells(column, is_number) < 1 &&
      share_of_cells(column, has_one_comma) == 1) {
    return {.reason = "it seems to hold numbers with a decimal comma or separated thousands"};
  }
  // Lists combine fewer ids into more cells. Prose has more words than cells.
  for (const char separator : {'|', ';', ',', ' '}) {
    const auto holds_it = [&](const std::string& text) {
      return text.find(separator) != text.npos;
    };
    if (share_of_cells(column, holds_it) < 0.05) continue;
    const TextCounts ids = split_values(column.values, separator);
    if (separator != '|' && ids.size() > 0.7 * column.values.size()) continue;
    ColumnRole role = table_for(ids, profile, "lists of ids");
    role.split = separator;
    return role;
  }
  const auto is_phrase = [](const std::string& text) { return std::ranges::count(text, ' ') > 1; };
  if (column.values.size() > 500 && share_of_cells(column, is_phrase) > 0.5) {
    return {.reason = "it is free text"};
  }
  return role_of_ids(column, profile);
}

/// Why no job could use the column, or null.
const char* why_unusable(const ColumnProfile& column, const Profile& profile) {
  if (column.name.empty()) return "it has no name";
  if (std::ranges::count(profile.columns, column.name, &ColumnProfile::name) > 1) {
    return "another column has the same name";
  }
  if (column.present == 0) return "it is empty";
  if (!is_utf8(column.name) || share_of_cells(column, is_utf8) < 1) {
    return "its encoding is not UTF-8";
  }
  if (column.values.size() == 1 && column.present == profile.rows) return "it is constant";
  return nullptr;
}

LabelGuess threshold_for(const ColumnProfile& column, const NumberCounts& numbers) {
  // The threshold that comes nearest to halving the rows.
  double threshold = numbers.rbegin()->first;
  double best_share = 2;
  std::int64_t above = column.present;
  for (const auto& [value, count] : numbers) {
    const double share = static_cast<double>(above) / column.present;
    if (std::abs(share - 0.5) <= std::abs(best_share - 0.5)) {
      threshold = value;
      best_share = share;
    }
    above -= count;
  }
  return {
      {column.name, threshold},
      fmt::format("The label is not binary: it takes {} values, from {:g} to {:g}. The suggested "
                  "threshold, at_least: {}, makes {:.0f}% positive.",
                  numbers.size(), numbers.begin()->first, numbers.rbegin()->first, threshold,
                  100 * best_share),
      false};
}

LabelGuess class_for(const ColumnProfile& column) {
  std::vector<std::pair<std::int64_t, std::string>> classes;
  for (const auto& [text, count] : column.values) classes.emplace_back(count, text);
  std::ranges::sort(classes);
  const bool is_binary = classes.size() <= 2;
  auto chosen = std::ranges::find_if(classes, [](auto& entry) {
    return lower_case(entry.second) == "yes" || lower_case(entry.second) == "y";
  });
  if (chosen == classes.end()) chosen = is_binary ? classes.begin() : classes.end() - 1;
  return {
      {column.name, std::nullopt, {chosen->second}},
      fmt::format("The label is {}: it takes {} values. Taking {} as positive makes {:.0f}% so.",
                  is_binary ? "text" : "not binary", classes.size(), in_quotes(chosen->second),
                  100.0 * chosen->first / column.present),
      is_binary};
}

}  // namespace

std::vector<ColumnRole> guess_roles(const Profile& profile) {
  std::vector<ColumnRole> roles(profile.columns.size());
  std::optional<std::size_t> coarsest;
  for (std::size_t i = 0; i < roles.size(); ++i) {
    const ColumnProfile& column = profile.columns[i];
    if (static_cast<int>(i) == profile.label) continue;
    if (const char* reason = why_unusable(column, profile)) {
      roles[i].reason = reason;
      continue;
    }
    const NumberCounts numbers = as_numbers(column);
    roles[i] =
        numbers.empty() ? role_of_text(column, profile) : role_of_numbers(column, numbers, profile);
    if (!coarsest || column.values.size() < profile.columns[*coarsest].values.size()) coarsest = i;
  }
  if (coarsest && std::ranges::count(roles, Kind::ids, &ColumnRole::kind) == 0) {
    roles[*coarsest] = table_for(profile.columns[*coarsest].values, profile,
                                 "taken as ids, since a model needs a table");
  }
  return roles;
}

LabelGuess guess_label(const ColumnProfile& column) {
  const NumberCounts numbers = as_numbers(column);
  const auto share_of = [&](const std::string& wanted) {
    return share_of_cells(column, [&](const std::string& text) {
      return lower_case(text) == wanted ||
             (to_number(text) && to_number(text) == to_number(wanted));
    });
  };
  for (const auto& [no, yes] : {std::pair{"0", "1"}, {"-1", "1"}, {"false", "true"}}) {
    if (share_of(no) + share_of(yes) < 1 - 1e-9) continue;
    return {{column.name},
            fmt::format("The label is binary, and {:.3g}% positive.", 100 * share_of(yes))};
  }
  return numbers.empty() ? class_for(column) : threshold_for(column, numbers);
}

}  // namespace sparsedist
