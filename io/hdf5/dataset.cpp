#include <fmt/core.h>

#include <algorithm>
#include <climits>

#include "io/hdf5/file.hpp"
#include "io/hdf5/library.hpp"

namespace sparsedist::h5 {
namespace {

/// MPI-IO counts in 32 bits, so a larger slab goes in several calls.
constexpr std::int64_t max_transfer_bytes = std::int64_t{1} << 30;

/// Calls `transfer(memory space, file space, offset in bytes)` for each piece of the slab.
template <class Transfer>
void for_each_piece(hid_t dataset, const Shape& shape, const Origin& origin, const Slab& slab,
                    Type type, Transfer&& transfer) {
  if (shape.empty()) return transfer(H5S_ALL, H5S_ALL, 0);

  std::array<hsize_t, H5S_MAX_RANK> start{}, count{};
  std::copy(shape.begin(), shape.end(), count.begin());
  if (shape.size() > 1 && slab.columns >= 0) {
    start[1] = slab.first_column;
    count[1] = slab.columns;
  }
  std::int64_t row_bytes = size_of(type);
  for (std::size_t axis = 1; axis < shape.size(); ++axis) row_bytes *= count[axis];
  if (slab.rows == 0 || row_bytes == 0) return;
  if (slab.first_row < 0 || slab.first_row + slab.rows > shape[0]) {
    refuse(origin, fmt::format("{} has {} rows, but rows {} to {} are needed", origin.path,
                               shape[0], slab.first_row, slab.first_row + slab.rows - 1));
  }

  const Handle file_space(H5Dget_space(dataset));
  const std::int64_t piece_rows = std::max<std::int64_t>(1, max_transfer_bytes / row_bytes);
  for (std::int64_t done = 0; done < slab.rows; done += piece_rows) {
    start[0] = slab.first_row + done;
    count[0] = std::min(piece_rows, slab.rows - done);
    H5Sselect_hyperslab(file_space, H5S_SELECT_SET, start.data(), nullptr, count.data(), nullptr);
    const Handle memory_space(H5Screate_simple(std::ssize(shape), count.data(), nullptr));
    transfer(memory_space, file_space, done * row_bytes);
  }
}

}  // namespace

Dataset::Dataset(Handle handle, Origin origin) : Object(std::move(handle), std::move(origin)) {
  const auto lock = lock_library();
  const Handle space(check(H5Dget_space(handle_), origin_, "open"));
  std::array<hsize_t, H5S_MAX_RANK> extents{};
  const int axes =
      check(H5Sget_simple_extent_dims(space, extents.data(), nullptr), origin_, "open");
  shape_.assign(extents.begin(), extents.begin() + axes);
  if (H5Sget_simple_extent_type(space) == H5S_NULL) shape_ = {0};
  type_ = classify(Handle(H5Dget_type(handle_)));
}

std::int64_t Dataset::elements() const {
  std::int64_t product = 1;
  for (const std::int64_t extent : shape_) {
    if (extent < 0 || __builtin_mul_overflow(product, extent, &product)) {
      refuse(origin_, fmt::format("{} has an impossible shape", origin_.path));
    }
  }
  return product;
}

std::int64_t Dataset::file_offset() const {
  const auto lock = lock_library();
  if (!is_number(type_) || H5Tequal(Handle(H5Dget_type(handle_)), memory_type(type_)) <= 0) {
    return -1;
  }
  if (H5Dget_storage_size(handle_) == 0) return -1;
  // A link may have led to another file.
  std::array<char, PATH_MAX> holder{};
  H5Fget_name(handle_, holder.data(), holder.size());
  std::error_code ignored;
  if (!std::filesystem::equivalent(holder.data(), origin_.file, ignored)) return -1;
  const haddr_t offset = H5Dget_offset(handle_);
  return offset == HADDR_UNDEF ? -1 : static_cast<std::int64_t>(offset);
}

void Dataset::read(const Slab& slab, Type type, void* values) const {
  if (!is_number(type_)) refuse(origin_, fmt::format("{} does not hold numbers", origin_.path));
  const auto lock = lock_library();
  const Handle wanted = memory_type(type);
  for_each_piece(handle_, shape_, origin_, slab, type, [&](hid_t memory, hid_t file, auto offset) {
    check(H5Dread(handle_, wanted, memory, file, H5P_DEFAULT, static_cast<char*>(values) + offset),
          origin_, "read");
  });
}

void Dataset::write(const Slab& slab, Type type, const void* values) const {
  const auto lock = lock_library();
  const Handle given = memory_type(type);
  for_each_piece(handle_, shape_, origin_, slab, type, [&](hid_t memory, hid_t file, auto offset) {
    const char* piece = static_cast<const char*>(values) + offset;
    check(H5Dwrite(handle_, given, memory, file, H5P_DEFAULT, piece), origin_, "write");
  });
}

std::vector<std::string> Dataset::read_strings() const {
  if (type_ != Type::string) refuse(origin_, fmt::format("{} does not hold text", origin_.path));
  const auto lock = lock_library();
  return read_text(Handle(H5Dget_type(handle_)), elements(), [&](hid_t type, void* buffer) {
    check(H5Dread(handle_, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, buffer), origin_, "read");
  });
}

std::string Dataset::read_string() const {
  if (elements() != 1) refuse(origin_, fmt::format("{} is not one string", origin_.path));
  return read_strings()[0];
}

}  // namespace sparsedist::h5
