#include "io/data/read/cells.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>
#include <limits>

#include "io/data/limits.hpp"
#include "io/data/text.hpp"
#include "mpi/error.hpp"

namespace sparsedist {
namespace {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// A digit's value, or 16.
constexpr auto hex_digits = [] {
  std::array<std::uint8_t, 256> values{};
  values.fill(16);
  for (int i = 0; i < 16; ++i) values["0123456789abcdef"[i]] = values["0123456789ABCDEF"[i]] = i;
  return values;
}();

template <class T>
bool read_whole(std::string_view text, T& value) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size();
}

/// What most dense cells hold; otherwise -1.
std::int64_t short_whole_number(std::string_view text) {
  if (text.empty() || text.size() > 15) return -1;
  std::int64_t whole = 0;
  for (const char c : text) {
    if (!is_digit(c)) return -1;
    whole = whole * 10 + (c - '0');
  }
  return whole;
}

/// Tables with gaps turn their integers into floats, and then write 12 as "12.0".
std::string_view without_zero_fraction(std::string_view text) {
  if (!text.ends_with('0')) return text;
  const std::size_t point = text.find_last_not_of('0');
  if (point == std::string_view::npos || text[point] != '.') return text;
  const std::string_view whole = text.substr(0, point);
  const std::string_view digits = whole.substr(whole.starts_with('-'));
  return !digits.empty() && std::ranges::all_of(digits, is_digit) ? whole : text;
}

void expect_utf8(std::string_view text) {
  if (is_utf8(text)) return;
  throw InputError("the encoding of {} is not UTF-8; save the file as UTF-8", in_quotes(text));
}

[[noreturn]] void refuse_number(std::string_view text) {
  expect_utf8(text);
  const bool has_comma = text.find(',') != std::string_view::npos &&
                         text.find_first_not_of("0123456789+-., eE") == std::string_view::npos;
  throw InputError("{} is not a number{}", in_quotes(text),
                   has_comma ? ": its comma may be a decimal comma or separate thousands; save "
                               "numbers with a decimal point and no separators"
                             : "; if it stands for a missing value, add it to data.missing");
}

/// Criteo's ids, all digits at once. In each byte, adding 0x80 - c sets the top bit from c upward.
std::optional<std::uint64_t> eight_hex_digits(const char* text) {
  constexpr std::uint64_t ones = 0x0101010101010101;
  const auto within = [](std::uint64_t chars, int low, int high) {
    return (chars + (0x80 - low) * ones) & ~(chars + (0x7f - high) * ones) & 0x80 * ones;
  };
  std::uint64_t chars = 0;
  std::memcpy(&chars, text, sizeof chars);
  const std::uint64_t letters = within(chars | 0x20 * ones, 'a', 'f');
  if (((within(chars, '0', '9') | letters) & ~chars) != 0x80 * ones) return std::nullopt;
  std::uint64_t value = __builtin_bswap64((chars & 0x0f * ones) + (letters >> 7) * 9);
  value = (value | value >> 4) & 0x00ff00ff00ff00ff;
  value = (value | value >> 8) & 0x0000ffff0000ffff;
  return (value | value >> 16) & 0xffffffff;
}

std::uint64_t parse_hex(std::string_view text) {
  std::string_view digits = text;
  if (digits.size() > 2 && (digits[1] | ' ') == 'x' && digits[0] == '0') digits.remove_prefix(2);
  std::uint64_t value = 0;
  unsigned seen = 0;
  for (const unsigned char c : digits) {
    seen |= hex_digits[c];
    value = value << 4 | hex_digits[c];
  }
  if (seen < 16 && !digits.empty() && digits.size() <= 16) return value;
  if (const auto whole = without_zero_fraction(text); whole != text) return parse_hex(whole);
  throw InputError("the id {} is not 1 to 16 hexadecimal digits; `ids: hash` takes any text",
                   in_quotes(text));
}

std::uint64_t parse_integer_id(std::string_view text, IdKind kind, std::int64_t rows) {
  const std::string_view whole = without_zero_fraction(text.substr(text.starts_with('+')));
  if (std::uint64_t value = 0; read_whole(whole, value)) {
    return integer_id(value, false, kind, rows);
  }
  if (std::int64_t value = 0; read_whole(whole, value)) return integer_id(value, true, kind, rows);
  throw InputError("the id {} is not a 64-bit integer; `ids: hash` takes any text",
                   in_quotes(text));
}

std::uint64_t hash_id(std::string_view text) {
  char bits = 0;
  for (const char c : text) bits |= c;
  if (bits & 0x80) expect_utf8(text);
  text = without_zero_fraction(text);
  return XXH3_64bits(text.data(), text.size());
}

}  // namespace

std::optional<double> to_number(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  double value = 0;
  return read_whole(text, value) ? std::optional(value) : std::nullopt;
}

std::uint64_t parse_id(std::string_view text, IdKind kind, std::int64_t rows) {
  if (kind == IdKind::hex && text.size() == 8) {
    if (const auto value = eight_hex_digits(text.data())) return *value;
  }
  if (kind == IdKind::hash) return hash_id(text);
  return kind == IdKind::hex ? parse_hex(text) : parse_integer_id(text, kind, rows);
}

std::uint64_t integer_id(std::uint64_t bits, bool is_signed, IdKind kind, std::int64_t rows) {
  const bool is_out_of_range = kind == IdKind::index && bits >= static_cast<std::uint64_t>(rows);
  if (kind != IdKind::hash && !is_out_of_range) return bits;
  const auto text =
      is_signed ? std::to_string(static_cast<std::int64_t>(bits)) : std::to_string(bits);
  if (kind == IdKind::hash) return hash_id(text);
  throw InputError("the id {} is outside [0, {}), the rows of a table with `ids: index`", text,
                   rows);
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

CellParser::CellParser(const DataSpec& spec) : at_least_(spec.label.at_least) {
  for (const std::string& spelling : spec.missing) {
    const std::string& text = missing_.emplace_back(trim(spelling));
    (text.empty() ? empty_is_missing_ : missing_initials_[static_cast<unsigned char>(text[0])]) =
        true;
  }
  for (const std::string& text : spec.label.positive) {
    positive_texts_.push_back(lower_case(trim(text)));
    if (const auto number = to_number(trim(text))) positive_numbers_.push_back(*number);
  }
}

bool CellParser::is_listed_as_missing(std::string_view text) const {
  return std::ranges::find(missing_, text) != missing_.end();
}

float CellParser::label(double value) const {
  if (std::isnan(value)) throw InputError("the label is missing");
  if (at_least_) return value >= *at_least_;
  if (!positive_texts_.empty()) return std::ranges::count(positive_numbers_, value) > 0;
  if (value == 0 || value == 1 || value == -1) return static_cast<float>(value);
  throw InputError(
      "the label {} is not 0/1, -1/1 or true/false; add at_least or positive to data.label", value);
}

float CellParser::label(std::string_view text) const {
  if (is_missing(text)) throw InputError("the label is missing");
  if (const auto number = to_number(text)) return label(*number);
  expect_utf8(text);
  if (at_least_) refuse_number(text);
  const std::string lower = lower_case(text);
  if (!positive_texts_.empty()) return std::ranges::count(positive_texts_, lower) > 0;
  if (lower == "true" || lower == "false") return lower == "true";
  if (text.find(',') != std::string_view::npos) refuse_number(text);
  throw InputError("the label {} is not 0/1, -1/1 or true/false; add positive to data.label",
                   in_quotes(text));
}

double CellParser::dense(std::string_view text) const {
  if (is_missing(text)) return std::numeric_limits<double>::quiet_NaN();
  if (const auto whole = short_whole_number(text); whole >= 0) return static_cast<double>(whole);
  if (const auto number = to_number(text)) return checked_dense(*number);
  const std::string lower = lower_case(text);
  if (lower != "true" && lower != "false") refuse_number(text);
  return lower == "true";
}

void CellParser::add_ids(std::string_view text, const FeatureSpec& feature, IdColumn& bags) const {
  if (is_missing(text)) return;
  if (!feature.split.empty()) return add_list(text, feature, bags);
  bags.ids.push_back(parse_id(text, feature.ids, feature.rows));
}

void CellParser::add_list(std::string_view text, const FeatureSpec& feature, IdColumn& bags) {
  const std::int64_t limit = bags.ids.size() + max_bag_size;
  for (std::size_t begin = 0, end = 0; begin < text.size(); begin = end + feature.split.size()) {
    end = std::min(text.find(feature.split, begin), text.size());
    const std::string_view id = trim(text.substr(begin, end - begin));
    if (id.empty()) continue;
    if (bags.ids.size() == limit) {
      throw InputError("the cell holds more ids than the limit of {}", max_bag_size);
    }
    bags.ids.push_back(parse_id(id, feature.ids, feature.rows));
  }
}

}  // namespace sparsedist
