#include <fmt/format.h>

#include <charconv>

#include "io/hdf5/file.hpp"

namespace sparsedist::h5 {

std::string escape(std::string_view name) {
  if (name == ".") return "%2E";
  if (name.empty()) return "%";
  std::string part;
  for (const char c : name) {
    if (c == '%' || c == '/' || c == '\0') {
      part += fmt::format("%{:02X}", static_cast<int>(c));
    } else {
      part += c;
    }
  }
  return part;
}

std::string unescape(std::string_view part) {
  if (part == "%") return "";
  std::string name;
  for (std::size_t i = 0; i < part.size(); ++i) {
    const char* digits = part.data() + i + 1;
    unsigned char code = 0;
    if (part[i] == '%' && i + 2 < part.size() &&
        std::from_chars(digits, digits + 2, code, 16).ptr == digits + 2) {
      name += static_cast<char>(code);
      i += 2;
    } else {
      name += part[i];
    }
  }
  return name;
}

}  // namespace sparsedist::h5
