#include "io/hdf5/file.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/hdf5/library.hpp"

namespace sparsedist::h5 {
namespace {

Handle file_access() {
  Handle access(H5Pcreate(H5P_FILE_ACCESS));
  // Nobody writes a file under its final name, and many cluster file systems have no locks.
  H5Pset_file_locking(access, false, true);
  // From this version of the format on, a file's structure carries checksums.
  H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V110);
  return access;
}

Handle link_creation() {
  Handle creation(H5Pcreate(H5P_LINK_CREATE));
  H5Pset_create_intermediate_group(creation, 1);
  H5Pset_char_encoding(creation, H5T_CSET_UTF8);
  return creation;
}

}  // namespace

File File::open(const std::filesystem::path& path) {
  const auto lock = lock_library();
  Origin origin{path, "/", true};
  const Handle access = file_access();
  H5Pset_libver_bounds(access, H5F_LIBVER_EARLIEST, H5F_LIBVER_LATEST);
  Handle file(check(H5Fopen(path.c_str(), H5F_ACC_RDONLY, access), origin, "open"));
  return {std::move(file), std::move(origin)};
}

File File::create(const std::filesystem::path& path) {
  const auto lock = lock_library();
  Origin origin{path, "/"};
  Handle file(
      check(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, file_access()), origin, "create"));
  return {std::move(file), std::move(origin)};
}

File File::update(const std::filesystem::path& path) {
  const auto lock = lock_library();
  Origin origin{path, "/"};
  Handle file(check(H5Fopen(path.c_str(), H5F_ACC_RDWR, file_access()), origin, "open"));
  return {std::move(file), std::move(origin)};
}

void File::close() {
  const auto lock = lock_library();
  // A dataset that is still open would put off the real close, and with it any error.
  if (!origin_.is_input) check(H5Fflush(handle_, H5F_SCOPE_LOCAL), origin_, "write");
  check(H5Fclose(handle_.release()), origin_, "write");
}

void File::set_format(const FileFormat& format) const {
  set_attribute("format", format.name);
  set_attribute("format_version", format.version);
}

std::string File::format_name() const {
  // The attribute lies in HDF5's heap, which has no checksum and whose damage can crash the
  // library. The files that must be refused cleanly are known without it.
  if (is_group("/progress")) return std::string(model_format.name);
  if (is_group("/conversion")) return std::string(data_format.name);
  return has_attribute("format") ? string_attribute("format") : "";
}

void File::expect_format(const FileFormat& format) const {
  const std::string found = format_name();
  if (found.empty()) {
    refuse(origin_, fmt::format("not a {} file: it has no attribute 'format'", format.name));
  }
  if (found != format.name) {
    refuse(origin_, fmt::format("not a {} file: its format is '{}'", format.name, found));
  }
  expect_version(format);
}

void File::expect_version(const FileFormat& format) const {
  format.expect_version(file_name(), attribute<int>("format_version"));
}

Origin File::origin_of(const std::string& path) const {
  return {origin_.file, path, origin_.is_input};
}

bool File::has(const std::string& path) const {
  const auto lock = lock_library();
  // H5Lexists fails, rather than says no, where a group on the way is missing.
  for (auto end = path.find('/', 1);; end = path.find('/', end + 1)) {
    const std::string part = path.substr(0, end);
    if (check(H5Lexists(handle_, part.c_str(), H5P_DEFAULT), origin_of(path), "find") == 0) {
      return false;
    }
    if (end == std::string::npos) return true;
  }
}

bool File::is_group(const std::string& path) const {
  const auto lock = lock_library();
  return has(path) && H5Iget_type(object(path).handle_) == H5I_GROUP;
}

std::vector<std::string> File::children(const std::string& path) const {
  const auto lock = lock_library();
  std::vector<std::string> found;
  const auto add = [](hid_t, const char* name, const H5L_info_t*, void* list) -> herr_t {
    static_cast<std::vector<std::string>*>(list)->emplace_back(name);
    return 0;
  };
  check(H5Literate(object(path).handle_, H5_INDEX_NAME, H5_ITER_INC, nullptr, add, &found),
        origin_of(path), "list");
  return found;
}

std::vector<std::string> File::datasets_under(const std::string& group) const {
  constexpr int max_depth = 8;  // links may form a loop
  std::vector<std::string> paths;
  if (std::ranges::count(group, '/') > max_depth) return paths;
  for (const std::string& child : children(group)) {
    const std::string path = fmt::format("{}/{}", group == "/" ? "" : group, child);
    const auto found = is_group(path) ? datasets_under(path) : std::vector{path};
    paths.insert(paths.end(), found.begin(), found.end());
  }
  return paths;
}

Object File::object(const std::string& path) const {
  const auto lock = lock_library();
  if (!has(path)) refuse(origin_, fmt::format("{} is missing", path));
  Origin origin = origin_of(path);
  Handle opened(check(H5Oopen(handle_, path.c_str(), H5P_DEFAULT), origin, "open"));
  return {std::move(opened), std::move(origin)};
}

Dataset File::dataset(const std::string& path) const {
  const auto lock = lock_library();
  Object opened = object(path);
  if (H5Iget_type(opened.handle_) != H5I_DATASET) {
    refuse(origin_, fmt::format("{} is not a dataset", path));
  }
  return {std::move(opened.handle_), std::move(opened.origin_)};
}

Object File::create_group(const std::string& path) const {
  const auto lock = lock_library();
  Origin origin = origin_of(path);
  Handle group(check(H5Gcreate2(handle_, path.c_str(), link_creation(), H5P_DEFAULT, H5P_DEFAULT),
                     origin, "create"));
  return {std::move(group), std::move(origin)};
}

Dataset File::create_dataset(const std::string& path, Type type, const Shape& shape) const {
  const auto lock = lock_library();
  Origin origin = origin_of(path);
  const std::vector<hsize_t> extents(shape.begin(), shape.end());
  const Handle space(H5Screate_simple(std::ssize(extents), extents.data(), nullptr));
  const Handle creation(H5Pcreate(H5P_DATASET_CREATE));
  H5Pset_obj_track_times(creation, false);
  if (type != Type::string) {
    H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY);
    H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER);
  }
  Handle created(check(H5Dcreate2(handle_, path.c_str(), memory_type(type), space, link_creation(),
                                  creation, H5P_DEFAULT),
                       origin, "create"));
  return {std::move(created), std::move(origin)};
}

Dataset File::write_text(const std::string& path, std::span<const std::string> texts,
                         const Shape& shape) const {
  Dataset created = create_dataset(path, Type::string, shape);
  created.write_strings(created.everything(), texts);
  return created;
}

Dataset File::write_string(const std::string& path, const std::string& text) const {
  return write_text(path, {&text, 1}, {});
}

Dataset File::write_strings(const std::string& path, std::span<const std::string> texts) const {
  return write_text(path, texts, {std::ssize(texts)});
}

Dataset File::write_fixed_strings(const std::string& path, std::span<const std::string> texts,
                                  const Shape& shape) const {
  std::size_t width = 1;
  for (const std::string& text : texts) width = std::max(width, text.size());
  std::string padded(texts.size() * width, '\0');
  for (std::size_t i = 0; i < texts.size(); ++i) texts[i].copy(&padded[i * width], width);

  const auto lock = lock_library();
  Origin origin = origin_of(path);
  const Handle type(H5Tcopy(H5T_C_S1));
  H5Tset_size(type, width);
  H5Tset_cset(type, H5T_CSET_UTF8);
  H5Tset_strpad(type, H5T_STR_NULLPAD);
  const std::vector<hsize_t> extents(shape.begin(), shape.end());
  const Handle space(H5Screate_simple(std::ssize(extents), extents.data(), nullptr));
  Handle created(check(
      H5Dcreate2(handle_, path.c_str(), type, space, link_creation(), H5P_DEFAULT, H5P_DEFAULT),
      origin, "create"));
  check(H5Dwrite(created, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, padded.data()), origin, "write");
  return {std::move(created), std::move(origin)};
}

}  // namespace sparsedist::h5
