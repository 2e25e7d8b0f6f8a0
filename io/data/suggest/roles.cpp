#include "io/data/suggest/roles.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>

#include "io/data/read/ids.hpp"
#include "io/data/text.hpp"

namespace sparsedist {
namespace {

using Kind = ColumnRole::Kind;
using NumberCounts = std::map<double, ValueCount>;

template <class Predicate>
double share_of_cells(const ColumnProfile& column, Predicate&& holds) {
  double cells = 0, all = 0;
  for (const auto& [text, value] : column.values) {
    cells += holds(text) ? value.rows : 0;
    all += value.rows;
  }
  return cells / all;
}

bool stands_for_nothing(const std::string& text) {
  constexpr std::array spellings{"?",   "-",    "--",   ".",   "na",  "n/a",
                                 "nan", "none", "null", "\\n", "inf", "-inf"};
  return text.starts_with('#') || std::ranges::count(spellings, lower_case(text)) > 0;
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

/// The label again, in whatever words.
bool copies_label(const ColumnProfile& column, const Profile& profile) {
  if (column.distinct() != 2 || column.present < std::max<std::int64_t>(profile.rows, 100))
    return false;
  double explained = 0;
  for (const auto& [text, value] : column.values) {
    explained += value.rows * std::pow(value.labels / value.rows - profile.label_mean, 2);
  }
  return explained > (1 - 1e-6) * profile.label_variance * profile.rows;
}

/// "userId" and "item_id", but not "paid".
bool is_called_id(const std::string& name) {
  const auto is_lower = [](char c) { return c >= 'a' && c <= 'z'; };
  const auto is_upper = [](char c) { return c >= 'A' && c <= 'Z'; };
  std::size_t begin = name.size();
  while (begin > 0 && is_lower(name[begin - 1])) --begin;
  while (begin > 0 && is_upper(name[begin - 1])) --begin;
  return lower_case(name.substr(begin)) == "id";
}

/// How the label moves with a column of integers.
struct LabelPattern {
  LabelPattern(const NumberCounts& numbers, const Profile& profile) {
    const double variance = profile.label_variance;
    double pairs = 0, between_neighbours = 0, largest = 0, between_all = 0, rows = 0, trend = 0;
    for (const auto& entry : numbers) rows += entry.second.rows;
    const ValueCount* neighbour = nullptr;
    for (double before = 0; const auto& [number, value] : numbers) {
      const double mean = value.labels / value.rows, excess = mean - profile.label_mean;
      between_all += value.rows * excess * excess / variance - 1;
      trend += value.rows * excess * ((before + value.rows / 2.0) / rows - 0.5);
      before += value.rows;
      if (const ValueCount* other = std::exchange(neighbour, neighbour ? nullptr : &value)) {
        const double gap = mean - other->labels / other->rows;
        const double term = gap * gap / variance / (1.0 / value.rows + 1.0 / other->rows) - 1;
        between_neighbours += term;
        largest = std::max(largest, term);
        ++pairs;
      }
    }
    // One jump, as from a count of 0 to 1, is no roughness. Unrelated values would put half of
    // their differences between the pairs of neighbours.
    between_neighbours -= largest;
    is_rough =
        between_neighbours > 4 * std::sqrt(2 * pairs) && between_neighbours > 0.2 * between_all;
    has_trend = std::abs(trend) > 4 * std::sqrt(variance * rows / 12);
  }

  bool is_rough;  ///< neighbouring values differ as much as any do
  bool has_trend;
};

/// Sizes a table so that an id seldom meets another's row, counting those of the unread rows.
ColumnRole table_for(const TextCounts& ids, double thinning, const Profile& profile,
                     const std::string& what) {
  const auto seen_once = std::ranges::count_if(ids, [](auto& id) { return id.second.rows == 1; });
  const double expected =
      thinning * (ids.size() + seen_once * (profile.all_rows / profile.rows - 1));
  const double roomy = std::min(64 * expected, std::max(2 * expected, 0x1p20));
  const auto rows = std::bit_ceil(static_cast<std::uint64_t>(std::clamp(roomy, 0x1p10, 0x1p23)));
  return {.kind = Kind::ids,
          .reason = fmt::format("{}, {}{:.0f} distinct", what, thinning > 1 ? "about " : "",
                                thinning * ids.size()),
          .rows = static_cast<std::int64_t>(rows),
          .ids = expected};
}

ColumnRole role_of_ids(const ColumnProfile& column, const Profile& profile,
                       const char* what = "ids") {
  if (column.present >= 50 &&
      share_of_cells(column, [&](auto& text) { return column.values.at(text).rows == 1; }) > 0.9) {
    return {.reason = "nearly every row has its own value, so nothing can be learned of one"};
  }
  return table_for(column.values, column.thinning, profile, what);
}

/// Why these integers name things and measure nothing, or null.
const char* why_ids(const ColumnProfile& column, const NumberCounts& numbers, bool has_long_tail,
                    const Profile& profile) {
  const auto is_padded = [](const std::string& text) {
    return text.size() > 1 && text[0] == '0' && text.find_first_not_of("0123456789") == text.npos;
  };
  if (is_called_id(column.name) || std::max(column.highest, -column.lowest) > 0x1p62) return "ids";
  if (share_of_cells(column, is_padded) > 0) return "codes with leading zeros";
  const LabelPattern pattern(numbers, profile);
  if (pattern.is_rough) return "integers whose neighbours have unrelated labels";
  const bool repeat = numbers.size() >= 100 && column.present >= 2 * column.distinct();
  return repeat && !has_long_tail && !pattern.has_trend
             ? "repeated integers with no trend in the label"
             : nullptr;
}

ColumnRole role_of_numbers(const ColumnProfile& column, const Profile& profile, bool is_measure) {
  NumberCounts numbers;
  double typical_size = 0, rows = 0;
  for (const auto& [text, value] : column.values) {
    if (std::isnan(value.number)) continue;
    numbers[value.number].rows += value.rows;
    numbers[value.number].labels += value.labels;
    typical_size += value.rows * std::log1p(std::abs(value.number));
    rows += value.rows;
  }
  const double low = column.lowest, high = column.highest;
  const bool has_long_tail = std::max(high, -low) > 30 * std::exp(typical_size / rows);
  if (!is_measure && std::ranges::all_of(numbers, [](auto& entry) {
        return entry.first == std::floor(entry.first);
      })) {
    const bool are_unique = std::ssize(numbers) == rows && rows >= 50;
    if (are_unique && high - low < 1.1 * profile.all_rows) return {.reason = "it numbers the rows"};
    if (const char* why = why_ids(column, numbers, has_long_tail, profile))
      return role_of_ids(column, profile, why);
  }
  ColumnRole role{.kind = Kind::dense,
                  .reason = fmt::format("numbers from {:g} to {:g}{}", low, high,
                                        has_long_tail ? ", with a long tail" : ""),
                  .transform = has_long_tail ? DenseTransform::log : DenseTransform::standard};
  const Missing by_default({}, column.name);
  for (const auto& [text, count] : column.words.counts) {
    if (by_default(text)) continue;
    if (role.missing.empty()) role.missing = by_default.spellings();
    role.missing.push_back(text);
  }
  return role;
}

ColumnRole role_of_text(const ColumnProfile& column, const Profile& profile) {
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
    TextCounts ids;
    for (const auto& value : column.values) {
      for_each_listed_id(value.first, separator, true, [&](std::string_view id) {
        ids[std::string(id)].rows += value.second.rows;
      });
    }
    if (*separator != '|' && !has_brackets && ids.size() > 0.7 * column.values.size()) continue;
    ColumnRole role = table_for(ids, 1, profile, "lists of ids");
    role.split = separator;
    return role;
  }
  const auto is_phrase = [](const std::string& text) { return std::ranges::count(text, ' ') > 1; };
  if (column.values.size() > 500 && share_of_cells(column, is_phrase) > 0.5) {
    return {.reason = "it is free text"};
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
  if (copies_label(column, profile)) return "it gives the label away";
  return nullptr;
}

}  // namespace

std::vector<ColumnRole> guess_roles(const Profile& profile, std::span<const std::string> measures) {
  std::vector<ColumnRole> roles(profile.columns.size());
  const ColumnProfile* coarsest = nullptr;
  for (std::size_t i = 0; i < roles.size(); ++i) {
    const ColumnProfile& column = profile.columns[i];
    if (static_cast<int>(i) == profile.label) continue;
    if (const char* reason = why_unusable(column, profile)) {
      roles[i].reason = reason;
      continue;
    }
    roles[i] = is_numeric(column)
                   ? role_of_numbers(column, profile, std::ranges::count(measures, column.name) > 0)
                   : role_of_text(column, profile);
    if (!coarsest || column.distinct() < coarsest->distinct()) coarsest = &column;
  }
  if (coarsest && std::ranges::count(roles, Kind::ids, &ColumnRole::kind) == 0) {
    roles[coarsest - profile.columns.data()] = table_for(
        coarsest->values, coarsest->thinning, profile, "taken as ids, since a model needs a table");
  }
  return roles;
}

}  // namespace sparsedist
