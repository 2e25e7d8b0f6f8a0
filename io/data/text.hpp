#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace sparsedist {

/// Less the white space, no-break spaces included, at either end.
std::string_view trim_slowly(std::string_view text);
inline std::string_view trim(std::string_view text) {
  const auto is_visible_ascii = [](char c) { return static_cast<signed char>(c) > ' '; };
  if (text.empty() || (is_visible_ascii(text.front()) && is_visible_ascii(text.back())))
    return text;
  return trim_slowly(text);
}

struct Character {
  bool is_currency() const;

  std::int32_t code_point = 0;
  std::size_t bytes = 0;  ///< 0 if the text is empty, or not UTF-8 here
};
Character first_character(std::string_view text);

std::string replaced(std::string_view text, std::string_view part, std::string_view by);
inline std::string with_line_feeds(std::string_view text) {
  return replaced(replaced(text, "\r\n", "\n"), "\r", "\n");
}

bool is_utf8(std::string_view text);
/// In any script.
std::string lower_case(std::string_view text);
/// With accents composed, and plain spaces for no-break ones.
std::string normalized(std::string_view text);
/// The same for `User Id`, `user_id` and `userId`.
std::string name_key(std::string_view name);

/// Users' text for a message: in quotes, short, and with nothing that a terminal would obey.
std::string in_quotes(std::string_view text);
/// "'a', 'b' and 3 more".
std::string list_in_quotes(std::span<const std::string> texts);

/// The positions of `wanted` among `names`: exact matches, or else those in another letter case,
/// or else those of the same name_key.
std::vector<int> match_name(std::span<const std::string> names, std::string_view wanted);

/// Orders runs of digits by value, so that day_2 precedes day_10.
bool naturally_before(const std::string& a, const std::string& b);

}  // namespace sparsedist
