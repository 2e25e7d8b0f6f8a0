#include "io/data/read/number_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <string>

#include "io/data/text.hpp"

namespace sparsedist {
namespace {

constexpr std::string_view decimal_digits = "0123456789";

/// A number's digits and marks, and the factor that the signs around them stand for.
struct Stripped {
  std::string_view digits;
  bool is_negative = false;
  bool is_percentage = false;
};

/// Takes each of a sign, a currency and a percent sign at most once from the text around the
/// digits.
std::optional<Stripped> strip_signs(std::string_view text) {
  const std::size_t first = text.find_first_of("0123456789.,");
  const std::size_t last = text.find_last_of(decimal_digits);
  if (last == text.npos) return std::nullopt;
  Stripped number{text.substr(first, last + 1 - first)};
  std::string around = std::string(text.substr(0, first)).append(text.substr(last + 1));
  int signs = 0, units = 0;
  if (text.starts_with('(') && text.ends_with(')'))
    around = "-" + around.substr(1, around.size() - 2);
  for (const char* code : {"USD", "EUR", "GBP", "CHF", "JPY", "US$", "R$"}) {
    around = replaced(around, code, "$");
  }
  for (std::string_view rest = around; !rest.empty();) {
    const Character next = first_character(rest);
    const std::int32_t c = next.code_point;
    if (next.bytes == 0) return std::nullopt;
    if (c == '-' || c == U'−' || c == '+') {
      number.is_negative = c != '+';
      ++signs;
    } else if (c == '%' || next.is_currency()) {
      number.is_percentage = c == '%';
      ++units;
    } else if (c != ' ' && c != U'\u00a0' && c != U'\u202f') {
      return std::nullopt;
    }
    rest.remove_prefix(next.bytes);
  }
  // "65+" is a class, not a number.
  if (signs > 1 || units > 1 || text.ends_with('+')) return std::nullopt;
  return number;
}

std::optional<double> read_with(const Stripped& number, char mark) {
  const std::size_t end =
      std::min(number.digits.find_first_of(std::string{mark, 'e', 'E'}), number.digits.size());
  auto plain = without_groups(number.digits.substr(0, end), mark == '.' ? ',' : '.');
  if (!plain) return std::nullopt;
  for (const char c : number.digits.substr(end)) *plain += c == mark ? '.' : c == '.' ? ',' : c;
  // By the exponent, so that 12.3% is the same double as 0.123.
  const auto value = to_number(number.is_percentage ? *plain + "e-2" : *plain);
  return value && number.is_negative ? -*value : value;
}

}  // namespace

std::optional<std::string> without_groups(std::string_view whole, char other_mark) {
  const std::size_t first = whole.find_first_not_of(decimal_digits);
  if (first == whole.npos) return std::string(whole);
  const std::array<std::string_view, 7> separators{
      {{&other_mark, 1}, " ", "'", "’", "\u00a0", "\u202f", "\u2009"}};
  const auto separator = std::ranges::find_if(
      separators, [&](auto one) { return whole.substr(first).starts_with(one); });
  if (separator == separators.end() || first == 0 || first > 3 || whole[0] == '0')
    return std::nullopt;
  std::string digits(whole.substr(0, first));
  for (whole.remove_prefix(first); !whole.empty();) {
    if (!whole.starts_with(*separator)) return std::nullopt;
    whole.remove_prefix(separator->size());
    const std::size_t size = std::min(whole.find_first_not_of(decimal_digits), whole.size());
    const bool is_indian = size == 2 && size < whole.size() && *separator == ",";
    if (size != 3 && !is_indian) return std::nullopt;
    digits += whole.substr(0, size);
    whole.remove_prefix(size);
  }
  return digits;
}

std::optional<double> to_number(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error == std::errc() && end == text.data() + text.size()) return value;
  return std::nullopt;
}

std::string spelled_number(double value) {
  if (std::isnan(value)) return "";
  if (value == std::floor(value)) return fmt::format("{:.0f}", value + 0.0);
  const auto narrow = static_cast<float>(value);
  return narrow == value ? fmt::format("{}", narrow) : fmt::format("{}", value);
}

NumberReadings::NumberReadings(std::string_view text) {
  constexpr std::size_t longest = 400;
  if (const auto number = text.size() <= longest ? strip_signs(text) : std::nullopt) {
    with_point = read_with(*number, '.');
    with_comma = read_with(*number, ',');
  }
}

}  // namespace sparsedist
