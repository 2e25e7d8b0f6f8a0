#include "io/hdf5/shape.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace sparsedist::h5 {

std::int64_t row_length(const Shape& shape) {
  std::int64_t length = 1;
  for (std::size_t axis = 1; axis < shape.size(); ++axis) length *= shape[axis];
  return length;
}

std::string describe_array(Type type, const Shape& shape) {
  return fmt::format("{} [{}]", name_of(type), fmt::join(shape, ", "));
}

std::vector<Slab> pieces_of(const Slab& slab, std::int64_t row_bytes) {
  constexpr std::int64_t piece_bytes = 1 << 20;
  const std::int64_t rows = std::max<std::int64_t>(1, piece_bytes / std::max(row_bytes, 1L));
  std::vector<Slab> pieces;
  for (std::int64_t done = 0; done < slab.rows; done += rows) {
    pieces.push_back(
        {slab.first_row + done, std::min(rows, slab.rows - done), slab.first_column, slab.columns});
  }
  return pieces;
}

}  // namespace sparsedist::h5
