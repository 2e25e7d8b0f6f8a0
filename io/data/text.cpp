#include "io/data/text.hpp"

#include <fmt/format.h>

#include <utf8proc.h>

#include <algorithm>
#include <cctype>
#include <cstring>
#include <memory>

namespace sparsedist {
namespace {

const utf8proc_uint8_t* bytes_of(std::string_view text) {
  return reinterpret_cast<const utf8proc_uint8_t*>(text.data());
}

/// Text that is not UTF-8 stays as it is.
std::string mapped(std::string_view text, int options) {
  utf8proc_uint8_t* result = nullptr;
  const auto length = utf8proc_map(bytes_of(text), std::ssize(text), &result,
                                   static_cast<utf8proc_option_t>(options | UTF8PROC_STABLE));
  const std::unique_ptr<void, void (*)(void*)> owner(result, std::free);
  return length < 0 ? std::string(text) : std::string(result, result + length);
}

}  // namespace

Character first_character(std::string_view text) {
  Character first;
  first.bytes = std::max<std::int64_t>(
      0, utf8proc_iterate(bytes_of(text), std::ssize(text), &first.code_point));
  return first;
}

bool Character::is_currency() const {
  return utf8proc_category(code_point) == UTF8PROC_CATEGORY_SC;
}

std::string replaced(std::string_view text, std::string_view part, std::string_view by) {
  std::string result;
  for (std::size_t at = 0; (at = text.find(part)) != text.npos;
       text.remove_prefix(at + part.size()))
    result.append(text.substr(0, at)).append(by);
  return result.append(text);
}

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
    const std::size_t bytes = first_character(text).bytes;
    if (bytes == 0) return false;
    text.remove_prefix(bytes);
  }
  return true;
}

std::string lower_case(std::string_view text) {
  return mapped(text, UTF8PROC_CASEFOLD | UTF8PROC_COMPOSE);
}

std::string normalized(std::string_view text) {
  return replaced(replaced(mapped(text, UTF8PROC_COMPOSE), "\u00a0", " "), "\u202f", " ");
}

std::string name_key(std::string_view name) {
  std::string key =
      mapped(name, UTF8PROC_CASEFOLD | UTF8PROC_COMPOSE | UTF8PROC_COMPAT | UTF8PROC_IGNORE);
  std::erase_if(
      key, [](unsigned char c) { return std::isspace(c) || c == '_' || c == '-' || c == '.'; });
  return key.empty() ? std::string(name) : key;
}

std::string in_quotes(std::string_view text) {
  constexpr std::size_t longest = 60;
  std::string shown = "'";
  while (!text.empty() && shown.size() < longest) {
    const auto [value, bytes] = first_character(text);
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
  for (const auto key_of : {lower_case, name_key}) {
    if (!found.empty()) break;
    const std::string key = key_of(trim(wanted));
    for (int i = 0; i < std::ssize(names); ++i) {
      if (key_of(names[i]) == key) found.push_back(i);
    }
  }
  return found;
}

bool naturally_before(const std::string& a, const std::string& b) {
  return strverscmp(a.c_str(), b.c_str()) < 0;
}

}  // namespace sparsedist
