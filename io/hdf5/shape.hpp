#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "io/hdf5/type.hpp"

namespace sparsedist::h5 {

/// Empty for a scalar.
using Shape = std::vector<std::int64_t>;

/// A run of rows of a dataset; of a matrix, optionally a run of columns too.
struct Slab {
  std::int64_t first_row = 0;
  std::int64_t rows = 0;
  std::int64_t first_column = 0;
  std::int64_t columns = -1;  ///< all
};

/// How many elements a row holds.
std::int64_t row_length(const Shape& shape);

/// As in "float32 [1000, 16]".
std::string describe_array(Type type, const Shape& shape);

/// Cuts a slab into pieces that stay in the processor's cache between a transfer and their use.
std::vector<Slab> pieces_of(const Slab& slab, std::int64_t row_bytes);

}  // namespace sparsedist::h5
