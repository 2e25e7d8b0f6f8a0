#pragma once

#include <cstdint>
#include <string_view>

#include "mpi/error.hpp"

namespace sparsedist {

/// Calls `check(i)` for each i below `count`, and gives a refusal its place: the array's name and
/// the position `first + i`.
template <class Check>
void check_each(std::string_view array, std::int64_t first, std::int64_t count, Check&& check) {
  std::int64_t i = 0;
  try {
    for (; i < count; ++i) check(i);
  } catch (const InputError& error) {
    throw InputError("{}, position {}: {}", array, first + i, error.what());
  }
}

}  // namespace sparsedist
