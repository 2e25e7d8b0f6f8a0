#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "io/data/array.hpp"
#include "io/data/number_types.hpp"
#include "io/data/read/byte_stream.hpp"

namespace sparsedist {

/// A vector or matrix of numbers in NumPy's format. A vector is one column.
class NpyArray {
 public:
  explicit NpyArray(std::unique_ptr<ByteStream> stream);

  const std::string& name() const { return stream_->name(); }
  bool can_seek() const { return !stream_->is_compressed(); }
  std::int64_t rows() const { return rows_; }
  std::int64_t columns() const { return columns_; }
  h5::Type type() const { return type_; }

  /// Replaces `values` with these rows, row by row. `first` must not go back.
  template <class T>
  void read(std::int64_t first, std::int64_t count, Array<T>& values) {
    read_bytes(first, count);
    values.resize(count * columns_);
    unpack_numbers(type_, bytes_.data(), values.size(), values.data());
  }

 private:
  std::string read_description();
  void read_bytes(std::int64_t first, std::int64_t count);
  void read_exactly(std::int64_t position, void* bytes, std::int64_t count);

  std::unique_ptr<ByteStream> stream_;
  std::int64_t start_ = 0;
  std::int64_t rows_ = 0;
  std::int64_t columns_ = 1;
  h5::Type type_ = h5::Type::other;
  bool is_column_major_ = false;
  Array<std::byte> bytes_;
};

}  // namespace sparsedist
