#pragma once

namespace sparsedist {

struct Initializer {
  enum class Kind { constant, uniform, normal } kind = Kind::constant;
  float scale = 0;  ///< the value, the bound or the deviation
};

}  // namespace sparsedist
