#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace sparsedist {

enum class StateType { float32, int32, int64, uint8 };

constexpr int element_bytes(StateType type) {
  return type == StateType::uint8 ? 1 : type == StateType::int64 ? 8 : 4;
}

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
  };

  std::string path;                 ///< "/tables/user/weights", "/dense/top.0.bias"
  std::vector<std::int64_t> shape;  ///< [rows] or [rows, columns]
  StateType type = StateType::float32;
  bool is_training_state = false;  ///< evaluation does not need it
  std::vector<Part> parts;         ///< empty on a rank that holds none of it
};

}  // namespace sparsedist
