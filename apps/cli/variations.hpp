#pragma once

#include <span>
#include <string>
#include <vector>

namespace sparsedist {

/// Every combination of the values in flags such as "train.precision=fp32,bf16".
struct Variations {
  /// Commas within brackets, braces or quotes belong to a value. Throws InputError.
  explicit Variations(std::span<const std::string> flags);

  std::vector<std::string> keys;
  /// A value for each key, of which the last varies fastest. Without keys there is still one.
  std::vector<std::vector<std::string>> combinations = {{}};
};

}  // namespace sparsedist
