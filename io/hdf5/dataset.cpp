#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <optional>

#include "io/hdf5/file.hpp"
#include "io/hdf5/library.hpp"

namespace sparsedist::h5 {
namespace {

struct Spaces {
  Handle memory, file;
};

/// Nothing if the slab is empty.
std::optional<Spaces> select(hid_t dataset, const Shape& shape, const Origin& origin,
                             const Slab& slab) {
  if (shape.empty()) return Spaces{Handle(H5Screate(H5S_SCALAR)), Handle(H5Dget_space(dataset))};
  if (slab.rows == 0 || slab.columns == 0 || row_length(shape) == 0) return std::nullopt;
  if (slab.first_row < 0 || slab.first_row + slab.rows > shape[0]) {
    refuse(origin, fmt::format("{} has {} rows, but rows {} to {} are needed", origin.path,
                               shape[0], slab.first_row, slab.first_row + slab.rows - 1));
  }
  std::array<hsize_t, H5S_MAX_RANK> start{}, count{};
  std::ranges::copy(shape, count.begin());
  start[0] = slab.first_row;
  count[0] = slab.rows;
  if (shape.size() > 1 && slab.columns >= 0) {
    start[1] = slab.first_column;
    count[1] = slab.columns;
  }
  Spaces spaces{Handle(H5Screate_simple(std::ssize(shape), count.data(), nullptr)),
                Handle(H5Dget_space(dataset))};
  H5Sselect_hyperslab(spaces.file, H5S_SELECT_SET, start.data(), nullptr, count.data(), nullptr);
  return spaces;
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
  if (!origin_.is_input || shape_.empty()) return;
  plain_offset_ = file_offset();
  if (plain_offset_ < 0) return;
  void* descriptor = nullptr;
  H5Fget_vfd_handle(Handle(H5Iget_file_id(handle_)), H5P_DEFAULT, &descriptor);
  descriptor_ = *static_cast<int*>(descriptor);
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
  if (elements() == 0 || H5Dget_storage_size(handle_) / size_of(type_) != hsize_t(elements()))
    return -1;
  // A link may have led to another file.
  std::array<char, PATH_MAX> holder{};
  H5Fget_name(handle_, holder.data(), holder.size());
  std::error_code ignored;
  if (!std::filesystem::equivalent(holder.data(), origin_.file, ignored)) return -1;
  const haddr_t offset = H5Dget_offset(handle_);
  return offset == HADDR_UNDEF ? -1 : static_cast<std::int64_t>(offset);
}

/// Anything unusual, an error included, is left to the library.
bool Dataset::try_plain_read(const Slab& slab, void* values) const {
  if (plain_offset_ < 0 || slab.first_row < 0 || slab.first_row + slab.rows > shape_[0])
    return false;
  const std::int64_t length = row_length(shape_), size = size_of(type_);
  const std::int64_t columns = slab.columns < 0 ? length : slab.columns;
  if (slab.first_column + columns > length || (columns < length && slab.rows > 1)) return false;
  const std::int64_t bytes = slab.rows * columns * size;
  const std::int64_t first = slab.first_row * length + slab.first_column;
  return pread(descriptor_, values, bytes, plain_offset_ + first * size) == bytes;
}

void Dataset::read(const Slab& slab, Type type, void* values) const {
  if (!is_number(type_)) refuse(origin_, fmt::format("{} does not hold numbers", origin_.path));
  if (type == type_ && try_plain_read(slab, values)) return;
  const auto lock = lock_library();
  if (const auto spaces = select(handle_, shape_, origin_, slab)) {
    check(H5Dread(handle_, memory_type(type), spaces->memory, spaces->file, H5P_DEFAULT, values),
          origin_, "read");
  }
}

void Dataset::write(const Slab& slab, Type type, const void* values) const {
  const auto lock = lock_library();
  if (const auto spaces = select(handle_, shape_, origin_, slab)) {
    check(H5Dwrite(handle_, memory_type(type), spaces->memory, spaces->file, H5P_DEFAULT, values),
          origin_, "write");
  }
}

void Dataset::write_strings(const Slab& slab, std::span<const std::string> texts) const {
  std::vector<const char*> pointers;
  pointers.reserve(texts.size());
  for (const std::string& text : texts) pointers.push_back(text.c_str());
  write(slab, Type::string, pointers.data());
}

std::vector<std::string> Dataset::read_strings() const {
  if (type_ != Type::string) refuse(origin_, fmt::format("{} does not hold text", origin_.path));
  const auto lock = lock_library();
  return read_text(Handle(H5Dget_type(handle_)), elements(), [&](hid_t type, void* buffer) {
    check(H5Dread(handle_, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, buffer), origin_, "read");
  });
}

std::vector<std::string> Dataset::read_strings(const Slab& slab) const {
  if (type_ != Type::string || shape_.size() != 1)
    refuse(origin_, fmt::format("{} is not a list of texts", origin_.path));
  const auto lock = lock_library();
  const auto spaces = select(handle_, shape_, origin_, slab);
  if (!spaces) return {};
  return read_text(Handle(H5Dget_type(handle_)), slab.rows, [&](hid_t type, void* buffer) {
    check(H5Dread(handle_, type, spaces->memory, spaces->file, H5P_DEFAULT, buffer), origin_,
          "read");
  });
}

std::string Dataset::read_string() const {
  if (elements() != 1) refuse(origin_, fmt::format("{} is not one string", origin_.path));
  return read_strings()[0];
}

}  // namespace sparsedist::h5
