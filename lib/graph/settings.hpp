#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace sparsedist {

/// A table, a feature, a node or a choice: its name for people, and its number for the code.
struct Named {
  std::string name;
  int index = 0;

  auto operator<=>(const Named&) const = default;
};

struct Setting {
  std::string_view key;
  std::variant<std::int64_t, double, std::string, Named, std::vector<float>> value;

  auto operator<=>(const Setting&) const = default;
};

/// With its op, its inputs and its width, they say all that a node does.
using Settings = std::vector<Setting>;

}  // namespace sparsedist
