#pragma once

#include <vector>

#include "io/data/packed/packed_file.hpp"
#include "io/data/recipe.hpp"
#include "io/hdf5/array_writer.hpp"

namespace sparsedist {

/// One array of a data set, and the packed column that fills it.
struct StoredArray {
  enum class Kind { labels, weights, numbers, ids, id_weights, offsets };

  ArrayLayout layout;
  Kind kind;
  std::size_t column = 0;  ///< among the numbers or the bags; a vector's first
};

/// Each in the narrowest type that loses nothing. Offsets follow their ids.
std::vector<StoredArray> stored_arrays(const PackIndex& index, const Recipe& recipe);

/// Adds all else to a file that has those arrays.
void describe_conversion(const h5::File& file, const Report& report, const Recipe& recipe);

}  // namespace sparsedist
