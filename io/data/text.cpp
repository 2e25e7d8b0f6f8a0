#include "io/data/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <clocale>
#include <cstring>
#include <cwctype>

namespace sparsedist {
namespace {

struct CodePoint {
  char32_t value = 0;
  std::size_t bytes = 0;  ///< 0 if the text is not UTF-8 here
};

CodePoint first_code_point(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  const std::size_t bytes = std::countl_one(lead);
  if (bytes == 0) return {lead, 1};
  if (bytes == 1 || bytes > 4 || bytes > text.size()) return {};
  char32_t value = lead & (0x7f >> bytes);
  for (std::size_t i = 1; i < bytes; ++i) {
    if ((text[i] & 0xc0) != 0x80) return {};
    value = value << 6 | (text[i] & 0x3f);
  }
  return {value, bytes};
}

void append_code_point(std::string& text, char32_t value) {
  const int tail = (value > 0x7f) + (value > 0x7ff) + (value > 0xffff);
  text += static_cast<char>((tail > 0 ? 0xff80 >> tail : 0) | value >> 6 * tail);
  for (int i = tail - 1; i >= 0; --i) text += static_cast<char>(0x80 | (value >> 6 * i & 0x3f));
}

}  // namespace

std::string_view trim_slowly(std::string_view text) {
  for (std::size_t before = 0; before != text.size();) {
    before = text.size();
    for (const std::string_view space : {" ", "\t", "\r", "\n", "\u00a0"}) {
      while (text.starts_with(space)) text.remove_prefix(space.size());
      while (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

bool is_utf8(std::string_view text) {
  while (!text.empty()) {
    const std::size_t bytes = first_code_point(text).bytes;
    if (bytes == 0) return false;
    text.remove_prefix(bytes);
  }
  return true;
}

std::string lower_case(std::string_view text) {
  static const locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  std::string lower;
  while (!text.empty()) {
    const auto [value, bytes] = first_code_point(text);
    if (bytes == 0) return lower += text;
    append_code_point(lower, unicode ? towlower_l(value, unicode) : std::towlower(value));
    text.remove_prefix(bytes);
  }
  return lower;
}

std::string in_quotes(std::string_view text) {
  constexpr std::size_t longest = 60;
  std::string shown = "'";
  while (!text.empty() && shown.size() < longest) {
    const auto [value, bytes] = first_code_point(text);
    if (bytes == 0 || value < ' ' || (value >= 0x7f && value < 0xa0)) {
      shown += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
      text.remove_prefix(1);
    } else {
      shown += text.substr(0, bytes);
      text.remove_prefix(bytes);
    }
  }
  return shown + (text.empty() ? "'" : "...'");
}

std::string list_in_quotes(std::span<const std::string> texts) {
  const std::size_t shown = std::min<std::size_t>(texts.size(), 20);
  std::string list;
  for (std::size_t i = 0; i < shown; ++i) list += (i > 0 ? ", " : "") + in_quotes(texts[i]);
  if (shown < texts.size()) list += fmt::format(" and {} more", texts.size() - shown);
  return list;
}

std::vector<int> match_name(std::span<const std::string> names, std::string_view wanted) {
  std::vector<int> found;
  for (int i = 0; i < std::ssize(names); ++i) {
    if (names[i] == wanted) found.push_back(i);
  }
  if (!found.empty()) return found;
  const std::string lower = lower_case(trim(wanted));
  for (int i = 0; i < std::ssize(names); ++i) {
    if (lower_case(names[i]) == lower) found.push_back(i);
  }
  return found;
}

bool naturally_before(const std::string& a, const std::string& b) {
  return strverscmp(a.c_str(), b.c_str()) < 0;
}

}  // namespace sparsedist
