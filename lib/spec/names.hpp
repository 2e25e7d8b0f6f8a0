#pragma once

// An enumeration gets its spelling in job files and results from a function beside it:
//   constexpr auto names(Pooling) { return std::array{"sum", "mean"}; }

#include <array>
#include <cstddef>
#include <optional>
#include <string_view>

namespace sparsedist {

template <class Enum>
constexpr const char* name_of(Enum value) {
  return names(value)[static_cast<std::size_t>(value)];
}

template <class Enum>
constexpr std::optional<Enum> from_name(std::string_view name) {
  constexpr auto all = names(Enum{});
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (name == all[i]) return static_cast<Enum>(i);
  }
  return std::nullopt;
}

}  // namespace sparsedist
