#pragma once

#include <cstdint>

namespace sparsedist {

/// Of a row of text, with any line breaks inside its quotes.
constexpr std::int64_t max_line_bytes = std::int64_t{8} << 20;
constexpr std::int64_t max_columns = 20'000;
constexpr std::int64_t max_bag_size = 100'000;

}  // namespace sparsedist
