#include "io/data/read/time_text.hpp"

#include <algorithm>
#include <chrono>
#include <string>

#include "io/data/read/number_text.hpp"

namespace sparsedist {
namespace {

/// Takes a date's parts from the left. One that is wrong spoils the whole.
class TimeParts {
 public:
  explicit TimeParts(std::string_view text) : rest_(text) {}

  bool is_whole() const { return is_right_ && rest_.empty(); }
  bool has_digit() const { return !rest_.empty() && rest_[0] >= '0' && rest_[0] <= '9'; }

  bool take(std::string_view word) {
    if (!rest_.starts_with(word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }
  void expect(std::string_view word) { is_right_ &= take(word); }

  int number(int fewest_digits, int most_digits, int largest) {
    int value = 0, digits = 0;
    for (; digits < most_digits && has_digit(); ++digits, rest_.remove_prefix(1))
      value = 10 * value + (rest_[0] - '0');
    is_right_ &= digits >= fewest_digits && value <= largest;
    return value;
  }

  double fraction() {
    std::string text = "0.";
    is_right_ &= has_digit();
    for (; has_digit(); rest_.remove_prefix(1)) text += rest_[0];
    return to_number(text).value_or(0);
  }

 private:
  std::string_view rest_;
  bool is_right_ = true;
};

int offset_seconds(TimeParts& parts) {
  parts.take(" ");
  if (parts.take("Z") || parts.take("z") || parts.take("UTC") || parts.take("GMT")) return 0;
  const int sign = parts.take("+") ? 1 : parts.take("-") ? -1 : 0;
  if (sign == 0) return 0;
  const int hours = parts.number(2, 2, 23);
  const int minutes = parts.take(":") || parts.has_digit() ? parts.number(2, 2, 59) : 0;
  return sign * (3600 * hours + 60 * minutes);
}

}  // namespace

std::optional<double> to_time(std::string_view text) {
  if (text.size() < 8 || (text[4] != '-' && text[4] != '/')) return std::nullopt;
  const std::string_view separator = text.substr(4, 1);
  TimeParts parts(text);
  const std::chrono::year year(parts.number(4, 4, 9999));
  parts.expect(separator);
  const int month = parts.number(1, 2, 12);
  parts.expect(separator);
  const std::chrono::year_month_day date = year / month / parts.number(1, 2, 31);
  if (!date.ok()) return std::nullopt;

  double seconds = 86400.0 * std::chrono::sys_days(date).time_since_epoch().count(), fraction = 0;
  if (parts.take("T") || parts.take("t") || parts.take(" ")) {
    seconds += 3600 * parts.number(1, 2, 24);
    parts.expect(":");
    seconds += 60 * parts.number(2, 2, 59);
    if (parts.take(":")) {
      seconds += parts.number(2, 2, 60);
      if (parts.take(".") || parts.take(",")) fraction = parts.fraction();
    }
    seconds -= offset_seconds(parts);
  }
  return parts.is_whole() ? std::optional(seconds + fraction) : std::nullopt;
}

}  // namespace sparsedist
