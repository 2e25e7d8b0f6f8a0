#include "io/job/scalars.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <numeric>

#include "mpi/error.hpp"

namespace sparsedist {
namespace {

std::string in_lower_case(std::string text) {
  for (char& c : text) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return text;
}

Yaml plain_value(std::string text) { return {.kind = Yaml::Kind::plain, .text = std::move(text)}; }

/// Also takes `+5` and `1_000_000`.
template <class T>
std::optional<T> typed_number(const Yaml& value) {
  std::string text = value.text.substr(value.text.starts_with('+'));
  std::erase(text, '_');
  T number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return number;
}

bool in_range(const Bounds& range, double number) {
  return std::isfinite(number) && (range.excludes_low ? number > range.low : number >= range.low) &&
         (range.excludes_high ? number < range.high : number <= range.high);
}

std::string range_words(const Bounds& range) {
  std::string words;
  if (std::isfinite(range.low)) {
    words += fmt::format(" {} {}", range.excludes_low ? "above" : "of at least", range.low);
  }
  if (std::isfinite(range.high)) {
    words += fmt::format(" and {} {}", range.excludes_high ? "below" : "at most", range.high);
  }
  return words;
}

std::optional<double> typed_seconds(std::string_view text) {
  double seconds = 0;
  while (!text.empty()) {
    double count = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
    text.remove_prefix(end - text.data());
    const std::size_t unit = text.empty() ? text.npos : std::string_view("smhd").find(text[0]);
    if (error != std::errc{} || count < 0 || unit == text.npos) return std::nullopt;
    seconds += count * std::array{1, 60, 3600, 86400}[unit];
    text.remove_prefix(std::min(text.find_first_not_of(' ', 1), text.size()));
  }
  return in_range(above_zero, seconds) ? std::optional(seconds) : std::nullopt;
}

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      // Counting a change as two edits favours shared letters over a mere likeness in length.
      const std::size_t changed = diagonal + (letter == b[j - 1] ? 0 : 2);
      diagonal = row[j];
      row[j] = std::min({changed, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

void Given::refuse(std::string_view expected) const {
  const std::string found = value.is_scalar() ? "'" + value.text + "'" : to_yaml(value, true);
  throw InputError("{}: {} must be {}, not {:.80}", value.place, key, expected, found);
}

std::string nearest(std::string_view typed, std::span<const std::string> candidates) {
  const std::string word = in_lower_case(std::string(typed.substr(0, 100)));
  const auto share_changed = [&](const std::string& candidate) {
    return static_cast<double>(edit_distance(word, in_lower_case(candidate))) /
           static_cast<double>(word.size() + candidate.size());
  };
  return *std::min_element(candidates.begin(), candidates.end(), [&](const auto& a, const auto& b) {
    return share_changed(a) < share_changed(b);
  });
}

std::int64_t decode_integer(const Given& given, std::int64_t largest) {
  // Read as a real number, so that 1e6 is a count too. Those up to 2^53 are exact.
  const double limit = std::min(static_cast<double>(largest), 0x1p53 - 1);
  const auto number = typed_number<double>(given.value);
  Bounds range = given.range;
  if (number && *number > limit) range.high = std::min(range.high, limit);
  if (!number || *number != std::floor(*number) || !in_range(range, *number)) {
    given.refuse("a whole number" + range_words(range));
  }
  return static_cast<std::int64_t>(*number);
}

std::size_t decode_choice(const Given& given, const std::vector<std::string>& choices) {
  const auto found = std::find(choices.begin(), choices.end(), in_lower_case(given.value.text));
  if (found != choices.end()) return found - choices.begin();
  given.refuse(fmt::format("one of {} (nearest: {})", fmt::join(choices, ", "),
                           nearest(given.value.text, choices)));
}

void decode(const Given& given, bool& field) {
  const std::string word = in_lower_case(given.value.text);
  field = word == "true" || word == "yes" || word == "on";
  if (!field && word != "false" && word != "no" && word != "off") given.refuse("true or false");
}

void decode(const Given& given, double& field) {
  const auto number = typed_number<double>(given.value);
  if (!number || !in_range(given.range, *number)) {
    given.refuse("a number" + range_words(given.range));
  }
  field = *number;
}

void decode(const Given& given, std::uint64_t& field) {
  const auto number = typed_number<std::uint64_t>(given.value);
  field = number ? *number : decode_integer(given, std::numeric_limits<std::int64_t>::max());
}

void decode(const Given& given, std::string& field) {
  if (!given.value.is_scalar() && given.value.text.empty()) given.refuse("text");
  field = given.value.text;
}

void decode(const Given& given, std::filesystem::path& field) {
  if (given.value.text.empty()) given.refuse("a path");
  const auto folder =
      given.value.from_command_line ? std::filesystem::current_path() : given.folder;
  field = (folder / given.value.text).lexically_normal();
}

void decode(const Given& given, Duration& field) {
  const auto seconds = typed_seconds(given.value.text);
  if (!seconds) given.refuse("a time with its units (d, h, m, s), as in 3h50m");
  field.seconds = *seconds;
}

void decode(const Given& given, Interval& field) {
  field = {};
  if (typed_number<double>(given.value)) {
    return decode(Given{given.value, given.key, from_one}, field.steps);
  }
  const auto seconds = typed_seconds(given.value.text);
  if (!seconds) given.refuse("a number of steps, or a time such as 30m");
  field.seconds = *seconds;
}

Yaml encode(double field) {
  std::string text = fmt::format("{}", field);
  // YAML 1.1 readers take 1e-05 for text.
  const std::size_t exponent = text.find('e');
  if (exponent != text.npos && text.find('.') == text.npos) text.insert(exponent, ".0");
  return plain_value(text);
}

Yaml encode(bool field) { return plain_value(field ? "true" : "false"); }
Yaml encode(int field) { return plain_value(std::to_string(field)); }
Yaml encode(std::int64_t field) { return plain_value(std::to_string(field)); }
Yaml encode(std::uint64_t field) { return plain_value(std::to_string(field)); }
Yaml encode(const std::string& field) { return {.kind = Yaml::Kind::text, .text = field}; }
Yaml encode(const std::filesystem::path& field) { return encode(field.string()); }
Yaml encode(Duration field) { return plain_value(fmt::format("{}s", field.seconds)); }
Yaml encode(Interval field) {
  return field.steps > 0 ? encode(field.steps) : encode(Duration{field.seconds});
}

}  // namespace sparsedist
