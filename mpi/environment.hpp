#pragma once

// Environment variables. An empty one counts as unset.

#include <algorithm>
#include <cstdlib>
#include <string_view>

#include "mpi/error.hpp"

namespace sparsedist {

inline std::string_view environment_text(const char* name) {
  const char* text = std::getenv(name);
  return text ? text : "";
}

/// 0 unless the variable starts with a positive number.
inline int environment_count(const char* name) {
  const char* text = std::getenv(name);
  return text ? std::max(0, std::atoi(text)) : 0;
}

/// 0 or 1.
inline bool environment_switch(const char* name, bool if_unset = false) {
  const std::string_view text = environment_text(name);
  if (text.empty()) return if_unset;
  if (text == "0" || text == "1") return text == "1";
  throw InputError("{}: expected 0 or 1, got '{}'", name, text);
}

}  // namespace sparsedist
