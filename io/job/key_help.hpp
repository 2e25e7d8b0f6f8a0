#pragma once

// What each key of a job means. `sparsedist keys` prints it, and docs/keys.md is that output. Tests
// hold it to the keys that are read, and to their defaults.

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace sparsedist {

struct KeyHelp {
  std::vector<std::string> names() const;

  const char* keys;  ///< between spaces
  const char* meaning;
  const char* by_default;
};

std::span<const KeyHelp> key_help();
/// In Markdown, of the keys that hold `part`; empty if there are none.
std::string key_table(std::string_view part);

}  // namespace sparsedist
