#pragma once

#include <optional>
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

bool is_utf8(std::string_view text);
/// In any script.
std::string lower_case(std::string_view text);

/// Users' text for a message: in quotes, short, and with nothing that a terminal would obey.
std::string in_quotes(std::string_view text);
/// "'a', 'b' and 3 more".
std::string list_in_quotes(std::span<const std::string> texts);

/// The positions of `wanted` among `names`: exact matches, or else those in another letter case.
std::vector<int> match_name(std::span<const std::string> names, std::string_view wanted);

/// Orders runs of digits by value, so that day_2 precedes day_10.
bool naturally_before(const std::string& a, const std::string& b);

}  // namespace sparsedist
