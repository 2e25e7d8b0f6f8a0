#include "io/data/read/cells.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "io/data/read/number_text.hpp"
#include "io/data/read/time_text.hpp"
#include "io/data/text.hpp"
#include "mpi/error.hpp"

namespace sparsedist {
namespace {

/// Otherwise -1.
std::int64_t short_whole_number(std::string_view text) {
  if (text.empty() || text.size() > 15) return -1;
  std::int64_t whole = 0;
  for (const char c : text) {
    if (c < '0' || c > '9') return -1;
    whole = whole * 10 + (c - '0');
  }
  return whole;
}

std::optional<bool> to_boolean(std::string_view text) {
  const std::string lower = lower_case(text);
  return lower == "true" || lower == "false" ? std::optional(lower == "true") : std::nullopt;
}

}  // namespace

void expect_utf8(std::string_view text) {
  if (is_utf8(text)) return;
  throw InputError("{} is not UTF-8; name the file's encoding in data.encoding, such as cp1252",
                   in_quotes(text));
}

double checked_dense(double value) {
  if (std::isinf(value)) throw InputError("{} is not a finite number", value);
  return value;
}

float checked_weight(double value) {
  if (std::isnan(value)) throw InputError("the weight is missing");
  if (value < 0 || value > std::numeric_limits<float>::max()) {
    throw InputError("the weight {} is {}", value, value < 0 ? "negative" : "too large");
  }
  return static_cast<float>(value);
}

double checked_time(double value) {
  if (std::isnan(value)) throw InputError("the time is missing");
  return checked_dense(value);
}

Missing::Missing(const DataSpec& spec, const std::string& column, bool holds_names) {
  auto given = spec.missing.find(column);
  if (given == spec.missing.end()) given = spec.missing.find(all_others);
  if (given != spec.missing.end()) {
    spellings_ = given->second;
  } else {
    spellings_ = {"", "NaN", "null"};
    if (!holds_names) spellings_.emplace_back("NA");
    if (spec.quoting == Quoting::backslash) spellings_.emplace_back("\\N");
  }
  // These formats give an empty cell for what a line lacks.
  if (spec.format == DataFormat::jsonl || spec.format == DataFormat::libsvm)
    spellings_.emplace_back();
  for (std::string& text : spellings_) {
    text = std::string(trim(text));
    has_empty_ |= text.empty();
    if (!text.empty()) initials_.set(static_cast<unsigned char>(text[0]));
  }
}

bool Missing::is_listed(std::string_view text) const {
  return std::ranges::find(spellings_, text) != spellings_.end();
}

NumberReader::NumberReader(const DataSpec& spec, const std::string& column)
    : is_missing(spec, column),
      mark_(!spec.decimal                    ? Mark::likely_point
            : spec.decimal == Decimal::point ? Mark::point
                                             : Mark::comma),
      is_given_(spec.decimal.has_value()),
      may_lack_times_(spec.may_lack_times),
      takes_dates_(std::ranges::any_of(spec.dense, [&](const DenseColumn& dense) {
        return dense.name == column && dense.transform == DenseTransform::quantile;
      })) {}

void NumberReader::set_mark(Mark found) {
  if (!is_given_) mark_ = found;
}

std::optional<double> NumberReader::number(std::string_view text) const {
  if (const auto whole = short_whole_number(text); whole >= 0) return static_cast<double>(whole);
  if (const auto whole = short_whole_number(text.substr(text.starts_with('-'))); whole >= 0)
    return -static_cast<double>(whole);
  const bool takes_points = mark_ == Mark::point || mark_ == Mark::likely_point;
  if (takes_points || text.find('.') == text.npos) {
    if (const auto plain = to_number(text)) return plain;
  }
  const auto [point, comma] = NumberReadings(text);
  if (!point && !comma) return std::nullopt;
  const bool is_ambiguous = point && comma && point != comma;
  if (mark_ == Mark::unknown && !is_ambiguous) return point ? point : comma;
  if (mark_ == Mark::comma && comma) return comma;
  if (mark_ == Mark::point && point) return point;
  if (mark_ == Mark::likely_point && point && (!is_ambiguous || text.find(',') == text.npos))
    return point;
  if (is_ambiguous) {
    throw InputError("{} may be {} or {}; set data.decimal to point or comma", in_quotes(text),
                     *point, *comma);
  }
  throw InputError("{} has a decimal {}, but {}", in_quotes(text), point ? "point" : "comma",
                   is_given_ ? "data.decimal says otherwise"
                             : "the numbers at the top of the file do not; set data.decimal");
}

double NumberReader::operator()(std::string_view text) const {
  if (is_missing(text)) return std::numeric_limits<double>::quiet_NaN();
  if (const auto value = number(text)) return checked_dense(*value);
  expect_utf8(text);
  if (const auto truth = to_boolean(text)) return *truth;
  const auto divides_in_three = [&](char mark) { return std::ranges::count(text, mark) == 2; };
  const bool may_be_date =
      text.size() >= 6 && std::ranges::any_of(std::string_view("/.-"), divides_in_three);
  throw InputError("{} is not a number{}; if it stands for a missing value, add it to data.missing",
                   in_quotes(text),
                   may_be_date ? " (in data.dense, dates such as 2024-01-31 are)" : "");
}

double NumberReader::any_number_or_date(std::string_view text) const {
  const auto date = text.size() >= 8 ? to_time(text) : std::nullopt;
  if (date && !takes_dates_)
    throw InputError("{} is a date, which needs the transform `quantile`", in_quotes(text));
  return date ? *date : (*this)(text);
}

double NumberReader::time(std::string_view text) const {
  if (const auto date = to_time(text)) return *date;
  if (is_missing(text) || number(text)) return time((*this)(text));
  throw InputError("the time {} is neither a number nor a date such as 2024-01-31 09:30:00",
                   in_quotes(text));
}

double NumberReader::time(double value) const {
  return may_lack_times_ && std::isnan(value) ? value : checked_time(value);
}

void NumberReader::split_vector(std::string_view text, std::vector<std::string_view>& items) const {
  items.clear();
  for (const std::string_view pair : {"[]", "()", "{}"}) {
    if (text.starts_with(pair[0]) && text.ends_with(pair[1]))
      text = trim(text.substr(1, text.size() - 2));
  }
  if (text.empty() || is_missing(text)) return;
  const std::string_view marks = mark_ == Mark::comma ? ";|" : ",;|";
  const bool has_marks = text.find_first_of(marks) != text.npos;
  // Between marks an item may be empty, while spaces count once however many they are.
  while (!text.empty()) {
    const std::size_t end =
        std::min(text.find_first_of(has_marks ? marks : " \t\r\n"), text.size());
    items.push_back(trim(text.substr(0, end)));
    text = trim(text.substr(std::min(end + 1, text.size())));
  }
}

void check_vector_size(std::size_t size, std::size_t width) {
  if (size == 0 || size == width) return;
  throw InputError("the cell holds {} number{}, but data.dense says `vector: {}`", size,
                   size == 1 ? "" : "s", width);
}

std::string label_key(std::string_view text) {
  const auto number = to_number(text);
  return number ? fmt::format("{}", *number + 0.0) : lower_case(text);
}

LabelReader::LabelReader(const DataSpec& spec, const LabelSpec& label, std::string key)
    : numbers(spec, label.column),
      at_least_(label.at_least),
      counts_others_(std::ranges::count(label.negative, all_others) == 0),
      key_(std::move(key)) {
  for (const std::string& text : label.positive) positive_.push_back(label_key(trim(text)));
  for (const std::string& text : label.negative) negative_.push_back(label_key(trim(text)));
}

float LabelReader::side_of(const std::string& key, LabelCounts& unlisted) const {
  if (std::ranges::count(positive_, key) > 0) return 1;
  if (counts_others_ && std::ranges::count(negative_, key) == 0) unlisted.add(key);
  return 0;
}

float LabelReader::operator()(double value, LabelCounts& unlisted) const {
  if (std::isnan(value)) throw InputError("the label is missing");
  if (at_least_) return value >= *at_least_;
  if (!positive_.empty()) return side_of(fmt::format("{}", value + 0.0), unlisted);
  if (value == 0 || value == 1 || value == -1) return static_cast<float>(value);
  throw InputError("the label {} is not 0/1, -1/1 or true/false; add at_least or positive to {}",
                   value, key_);
}

float LabelReader::operator()(std::string_view text, LabelCounts& unlisted) const {
  if (numbers.is_missing(text)) throw InputError("the label is missing");
  if (!positive_.empty()) {
    expect_utf8(text);
    return side_of(label_key(text), unlisted);
  }
  if (const auto value = numbers.number(text)) return (*this)(*value, unlisted);
  expect_utf8(text);
  if (at_least_) throw InputError("the label {} is not a number", in_quotes(text));
  if (const auto truth = to_boolean(text)) return *truth;
  throw InputError("the label {} is not 0/1, -1/1 or true/false; add positive to {}",
                   in_quotes(text), key_);
}

void check_unlisted_labels(const LabelSpec& label, const LabelCounts& unlisted,
                           const std::string& place, const std::string& key) {
  if (unlisted.counts.size() <= (label.negative.empty() ? 1U : 0U)) return;
  throw InputError(
      "{}: column {}: these labels are on neither side: {}; add each to {}.positive or "
      "{}.negative, where \"*\" stands for all others",
      place, in_quotes(label.column), unlisted.listed(), key, key);
}

}  // namespace sparsedist
