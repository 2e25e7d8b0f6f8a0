#include "io/data/read/ids.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "io/data/limits.hpp"
#include "io/data/read/number_text.hpp"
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

/// Tables with gaps turn their integers into floats, and then write 12 as "12.0".
std::string_view without_zero_fraction(std::string_view text) {
  if (!text.ends_with('0')) return text;
  const std::size_t point = text.find_last_not_of('0');
  if (point == std::string_view::npos || text[point] != '.') return text;
  const std::string_view whole = text.substr(0, point);
  const std::string_view digits = whole.substr(whole.starts_with('-'));
  return !digits.empty() && std::ranges::all_of(digits, is_digit) ? whole : text;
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

/// Python, R and SQL each spell truth in their own case, and a date may gain a time.
std::string_view usual_spelling(std::string_view text) {
  if (text == "True" || text == "TRUE") return "true";
  if (text == "False" || text == "FALSE") return "false";
  const bool is_midnight = text.size() == 19 && text[4] == '-' && text.ends_with(" 00:00:00");
  return is_midnight ? text.substr(0, 10) : text;
}

std::uint64_t hash_id(std::string_view text, bool normalizes) {
  std::string storage;
  text = id_spelling(text, normalizes, storage);
  return XXH3_64bits(text.data(), text.size());
}

/// A spreadsheet may show the id 1004 as "1,004". Three points are more likely an IP address.
std::optional<std::string> ungrouped(std::string_view text, Mark mark) {
  if (text.size() < 5 || is_digit(text[text.size() - 4]) || !is_digit(text[0])) return std::nullopt;
  if (std::ranges::count(text, '.') > 2) return std::nullopt;
  return without_groups(text, mark == Mark::comma ? '.' : ',');
}

bool is_enclosed(std::string_view text, std::string_view pair) {
  return text.size() >= 2 && text.front() == pair[0] && text.back() == pair[1];
}

std::string_view inside(std::string_view text) { return trim(text.substr(1, text.size() - 2)); }

}  // namespace

std::string_view id_spelling(std::string_view text, bool normalizes, std::string& storage) {
  bool is_plain = true;
  for (const char c : text) is_plain &= static_cast<signed char>(c) > '\r';
  if (!is_plain) {
    expect_utf8(text);
    storage = with_line_feeds(text);
    if (normalizes) storage = normalized(storage);
    text = storage;
  }
  return without_zero_fraction(normalizes ? usual_spelling(text) : text);
}

std::uint64_t integer_id(std::uint64_t bits, bool is_signed, IdKind kind, std::int64_t rows) {
  const bool is_out_of_range = kind == IdKind::index && bits >= static_cast<std::uint64_t>(rows);
  if (kind != IdKind::hash && !is_out_of_range) return bits;
  const auto text =
      is_signed ? std::to_string(static_cast<std::int64_t>(bits)) : std::to_string(bits);
  if (kind == IdKind::hash) return hash_id(text, false);
  throw InputError("the id {} is outside [0, {}), the rows of a table with `ids: index`", text,
                   rows);
}

void for_each_listed_id(std::string_view text, std::string_view separator, bool bracketed,
                        const std::function<void(std::string_view)>& use) {
  // "[a]|[b]" is two ids that have brackets of their own.
  const auto is_list_in = [&](std::string_view pair) {
    return is_enclosed(text, pair) &&
           (text.find(pair[1]) + 1 == text.size() || text[1] == '\'' || text[1] == '"');
  };
  bracketed = bracketed && (is_list_in("[]") || is_list_in("{}") || is_list_in("()"));
  if (bracketed) text = inside(text);
  while (!(text = trim(text)).empty()) {
    const bool is_quoted = bracketed && (text[0] == '\'' || text[0] == '"');
    const std::size_t closing = is_quoted ? text.find(text[0], 1) : text.npos;
    const std::size_t end =
        std::min(text.find(separator, closing == text.npos ? 0 : closing), text.size());
    std::string_view id = trim(text.substr(0, end));
    if (is_quoted && id.size() == closing + 1) id = inside(id);
    if (!id.empty()) use(id);
    text.remove_prefix(std::min(end + separator.size(), text.size()));
  }
}

void Bag::check_size() const {
  if (ids.ids.size() - ids.offsets[ids.offsets.size() - 1] <= max_bag_size) return;
  throw InputError("the cell holds more ids than the limit of {}", max_bag_size);
}

float checked_id_weight(double value) {
  if (std::abs(value) <= std::numeric_limits<float>::max()) return static_cast<float>(value);
  throw InputError("an id's weight must be a finite number that fits 32 bits, not {}", value);
}

IdReader::IdReader(const DataSpec& spec, const FeatureSpec& read)
    : feature(read),
      normalizes(spec.normalize),
      is_missing(spec, read.column, read.ids == IdKind::hash),
      has_written_weights_(read.is_weighted || spec.format == DataFormat::libsvm),
      unchecked_kind_(read.ids == IdKind::index ? IdKind::modulo : read.ids) {
  for (std::string& text : feature.ignore) {
    text = std::string(trim(text));
    try {
      ignored_ids_.push_back(id_as(unchecked_kind_, text));
    } catch (const InputError&) {
      // Such a word is ignored by its text. Among hexadecimal ids, -1 may also be stored padding.
      if (std::int64_t value = 0; read_whole(text, value)) ignored_ids_.push_back(value);
    }
  }
  std::ranges::sort(ignored_ids_);
  std::ranges::sort(feature.ignore);
  takes_plain_hex_ = feature.ids == IdKind::hex && feature.split.empty() &&
                     feature.ignore.empty() &&
                     std::ranges::count(is_missing.spellings(), 8U, &std::string::size) == 0;
}

std::uint64_t IdReader::id_as(IdKind kind, std::string_view text) const {
  if (kind == IdKind::hex && text.size() == 8) {
    if (const auto value = eight_hex_digits(text.data())) return *value;
  }
  const auto digits = normalizes && kind != IdKind::hex ? ungrouped(text, mark) : std::nullopt;
  if (digits) text = *digits;
  if (kind == IdKind::hash) return hash_id(text, normalizes);
  return kind == IdKind::hex ? parse_hex(text) : parse_integer_id(text, kind, feature.rows);
}

std::optional<std::uint64_t> IdReader::counted_id(std::string_view text) const {
  if (std::binary_search(feature.ignore.begin(), feature.ignore.end(), text)) return std::nullopt;
  const std::uint64_t id = id_as(unchecked_kind_, text);
  if (ignores(id)) return std::nullopt;
  return feature.ids == unchecked_kind_ ? id : id_of(text);
}

void IdReader::add_id(std::string_view text, const Bag& bag, float weight) const try {
  if (feature.ignore.empty()) return bag.add(id_of(text), weight);
  if (const auto id = counted_id(text)) bag.add(*id, weight);
} catch (const InputError&) {
  if (!feature.skips_bad_ids) throw;
}

void IdReader::add_integer(std::uint64_t bits, bool is_signed, const Bag& bag, float weight) const
    try {
  const std::uint64_t id = integer_id(bits, is_signed, unchecked_kind_, feature.rows);
  if (ignores(id)) return;
  if (feature.ids == IdKind::index) integer_id(bits, is_signed, feature.ids, feature.rows);
  bag.add(id, weight);
} catch (const InputError&) {
  if (!feature.skips_bad_ids) throw;
}

void IdReader::add_item(std::string_view text, const Bag& bag) const {
  const std::size_t colon = has_written_weights_ ? text.rfind(':') : text.npos;
  if (colon == text.npos) return add_id(text, bag);
  const std::string_view id = trim(text.substr(0, colon));
  const auto weight = to_number(trim(text.substr(colon + 1)));
  if (id.empty() || !weight) {
    throw InputError("{} is not an id and its weight, as in 'a:0.5'{}", in_quotes(text),
                     feature.split.empty() ? "; several need the table's `split`" : "");
  }
  add_id(id, bag, checked_id_weight(*weight));
}

void IdReader::add_any(std::string_view text, const Bag& bag) const {
  if (feature.split.empty()) return add_item(text, bag);
  const auto add_one = [&](std::string_view item) {
    add_item(item, bag);
    bag.check_size();
  };
  for_each_listed_id(text, feature.split, normalizes, std::cref(add_one));
}

void SpellingReader::add(std::string_view text, IdColumn& texts) const {
  if (is_missing_(text)) return texts.close_bag();
  const auto digits = normalizes_ ? ungrouped(text, mark) : std::nullopt;
  std::string storage;
  texts.add_text(id_spelling(digits ? *digits : text, normalizes_, storage));
}

}  // namespace sparsedist
