#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace sparsedist {

enum class StateType { float32, int32, int64, uint8, uint32, uint64, bfloat16 };

constexpr int element_bytes(StateType type) {
  return std::array{4, 4, 8, 1, 4, 8, 2}.at(static_cast<std::size_t>(type));
}

/// Memory that only the host reaches, and only by copying.
class Backing {
 public:
  /// `count` runs of `bytes`, which lie `stride` apart.
  struct Runs {
    std::int64_t offset, count, bytes, stride;
  };

  virtual ~Backing() = default;
  /// The values are packed.
  virtual void read(const Runs& runs, void* values) = 0;
  virtual void write(const Runs& runs, const void* values) = 0;
};

/// This rank's part of one array of a model's state. The array's path and shape do not depend on
/// the layout, so a file written from any ranks' blocks can fill any others'.
struct StateArray {
  /// A rectangle of the array, row by row in device memory.
  struct Part {
    std::int64_t first_row = 0;
    std::int64_t rows = 0;
    std::int64_t first_column = 0;
    std::int64_t columns = 1;
    void* data = nullptr;
    bool is_copy = false;  ///< a lower rank holds the same values: load it, but do not save it
    int padding = 0;       ///< unused elements after each row
    /// If it is given, the rows lie there instead, from this byte on.
    Backing* backing = nullptr;
    std::int64_t offset = 0;

    /// Of the backing, for some of its rows, numbered as in the whole array.
    Backing::Runs runs(StateType of, std::int64_t first, std::int64_t count) const {
      const std::int64_t stride = (columns + padding) * element_bytes(of);
      return {offset + (first - first_row) * stride, count, columns * element_bytes(of), stride};
    }
  };

  std::string path;                 ///< "/tables/user/weights", "/dense/top.0.bias"
  std::vector<std::int64_t> shape;  ///< [rows] or [rows, columns]
  StateType type = StateType::float32;
  bool is_training_state = false;  ///< evaluation does not need it
  std::vector<Part> parts;         ///< empty on a rank that holds none of it
};

}  // namespace sparsedist
