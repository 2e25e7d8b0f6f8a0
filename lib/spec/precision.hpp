#pragma once

#include "lib/spec/names.hpp"

namespace sparsedist {

/// How activations and exchanged embeddings are stored. Sums and master weights are always fp32.
enum class Precision { fp32, bf16 };
constexpr auto names(Precision) { return std::array{"fp32", "bf16"}; }

constexpr int element_bytes(Precision precision) { return precision == Precision::fp32 ? 4 : 2; }

}  // namespace sparsedist
