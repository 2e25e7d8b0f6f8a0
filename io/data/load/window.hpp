#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "io/data/array.hpp"

namespace sparsedist {

/// A window waits for many steps, and so is seldom in the cache. Its pieces are too short, and its
/// rows too scattered, for the processor to foresee.
inline void prefetch(const void* data, std::int64_t bytes) {
  constexpr std::int64_t line = 64;
  for (std::int64_t i = 0; i < bytes; i += line)
    __builtin_prefetch(static_cast<const char*>(data) + i, 0, 2);
}

/// One column's bags, with ids as wide as DataFiles::id_bytes says.
struct WindowBags {
  /// Sample i owns ids [offset(i), offset(i + 1)).
  std::int64_t offset(std::int64_t i) const { return width > 0 ? i * width : offsets[i]; }

  std::int64_t width = 0;  ///< of every bag, or 0 if they need offsets
  Array<std::int64_t> offsets;
  Array<std::byte> ids;
};

/// Samples that were read together, in the order and the types that a batch wants them in.
struct Window {
  Array<std::int64_t> rows;
  Array<float> labels;
  Array<float> weights;
  Array<double> dense;  ///< [samples, columns]
  std::vector<WindowBags> features;
};

/// Consecutive samples of a window, and of a batch.
struct WindowPiece {
  const Window* window;
  std::int64_t first;
  std::int64_t count;
};

}  // namespace sparsedist
