#pragma once

// HDF5 files as objects. The library is not thread-safe, so every call here takes one process-wide
// lock. A failure throws, naming the file: InputError if it was opened to read, Error otherwise.

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/files/formats.hpp"
#include "io/hdf5/handle.hpp"
#include "io/hdf5/shape.hpp"
#include "io/hdf5/type.hpp"

namespace sparsedist::h5 {

/// A group or a dataset.
class Object {
 public:
  /// The file's name as messages give it.
  const std::string& file_name() const { return origin_.file; }
  const std::string& path() const { return origin_.path; }

  bool has_attribute(const std::string& name) const;
  std::vector<std::string> attribute_names() const;
  Type attribute_type(const std::string& name) const;
  std::string string_attribute(const std::string& name) const;
  template <Number T>
  T attribute(const std::string& name) const {
    T value{};
    read_attribute(name, type_of<T>, &value);
    return value;
  }

  /// Replaces an attribute of that name.
  void set_attribute(const std::string& name, std::string_view text) const;
  template <Number T>
  void set_attribute(const std::string& name, T value) const {
    write_attribute(name, type_of<T>, &value);
  }

 protected:
  friend class File;
  Object(Handle handle, Origin origin) : handle_(std::move(handle)), origin_(std::move(origin)) {}

  Handle handle_;
  Origin origin_;

 private:
  Handle open_attribute(const std::string& name) const;
  void read_attribute(const std::string& name, Type type, void* value) const;
  void write_attribute(const std::string& name, Type type, const void* value) const;
};

/// Numbers are converted between the stored type and the one in memory.
class Dataset : public Object {
 public:
  const Shape& shape() const { return shape_; }
  std::int64_t elements() const;
  Type type() const { return type_; }
  /// Where the values start in the file, if they lie there in one piece as `type()`'s own bytes;
  /// otherwise -1.
  std::int64_t file_offset() const;

  void read(const Slab& slab, Type type, void* values) const;
  void write(const Slab& slab, Type type, const void* values) const;
  template <Number T>
  void read(const Slab& slab, T* values) const {
    read(slab, type_of<T>, values);
  }
  template <Number T>
  void write(const Slab& slab, const T* values) const {
    write(slab, type_of<T>, values);
  }
  void write_strings(const Slab& slab, std::span<const std::string> texts) const;

  template <Number T>
  std::vector<T> read_all() const {
    std::vector<T> values(elements());
    read(everything(), values.data());
    return values;
  }
  std::vector<std::string> read_strings() const;
  /// Some rows of a list.
  std::vector<std::string> read_strings(const Slab& slab) const;
  std::string read_string() const;

 private:
  friend class File;
  Dataset(Handle handle, Origin origin);
  Slab everything() const { return {0, shape_.empty() ? 1 : shape_[0]}; }

  bool try_plain_read(const Slab& slab, void* values) const;

  Shape shape_;
  Type type_ = Type::other;
  // Of an input whose values can be read by position, without the library's lock and set-up:
  std::int64_t plain_offset_ = -1;
  int descriptor_ = -1;
};

/// Paths are absolute, and missing groups on the way are created. Pass users' names through
/// `escape`. As an Object, a file is its root group.
class File : public Object {
 public:
  static File open(const std::filesystem::path& path);
  static File create(const std::filesystem::path& path);
  static File update(const std::filesystem::path& path);

  /// Reports a failure to write, which the destructor cannot. Destroy the datasets first.
  void close();

  /// Sets the root attributes `format` and `format_version`.
  void set_format(const FileFormat& format) const;
  /// Refuses another format, or a newer version.
  void expect_format(const FileFormat& format) const;
  void expect_version(const FileFormat& format) const;
  /// The attribute `format`, or nothing.
  std::string format_name() const;

  bool has(const std::string& path) const;
  bool is_group(const std::string& path) const;
  /// The names within a group as stored (see `unescape`), in alphabetical order.
  std::vector<std::string> children(const std::string& path) const;
  /// The paths of all datasets beneath a group.
  std::vector<std::string> datasets_under(const std::string& group) const;
  Object object(const std::string& path) const;
  Dataset dataset(const std::string& path) const;

  Object create_group(const std::string& path) const;
  /// Contiguous, with its space reserved at once and not filled.
  Dataset create_dataset(const std::string& path, Type type, const Shape& shape) const;

  template <Number T>
  Dataset write(const std::string& path, std::span<const T> values, const Shape& shape) const {
    Dataset created = create_dataset(path, type_of<T>, shape);
    created.write(created.everything(), values.data());
    return created;
  }
  template <Number T>
  Dataset write(const std::string& path, const std::vector<T>& values) const {
    return write<T>(path, values, {std::ssize(values)});
  }
  Dataset write_string(const std::string& path, const std::string& text) const;
  Dataset write_strings(const std::string& path, std::span<const std::string> texts) const;
  /// Pads the texts to one length. Unlike the others they avoid HDF5's heap, which has no checksum
  /// and whose damage can crash a reader.
  Dataset write_fixed_strings(const std::string& path, std::span<const std::string> texts,
                              const Shape& shape) const;

 private:
  File(Handle handle, Origin origin) : Object(std::move(handle), std::move(origin)) {}
  Origin origin_of(const std::string& path) const;
  Dataset write_text(const std::string& path, std::span<const std::string> texts,
                     const Shape& shape) const;
};

/// A user's name as one part of a path: `%` becomes `%25`, `/` `%2F`, and the name `.` `%2E`.
std::string escape(std::string_view name);
std::string unescape(std::string_view part);

}  // namespace sparsedist::h5
