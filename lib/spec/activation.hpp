#pragma once

#include "lib/spec/names.hpp"

namespace sparsedist {

enum class Activation { none, relu, sigmoid, tanh };
constexpr auto names(Activation) { return std::array{"none", "relu", "sigmoid", "tanh"}; }

}  // namespace sparsedist
