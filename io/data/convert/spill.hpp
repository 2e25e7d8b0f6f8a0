#pragma once

#include <filesystem>

#include "io/data/convert/census.hpp"
#include "io/data/raw_file.hpp"
#include "io/data/samples.hpp"

namespace sparsedist {

/// A queue of pieces on disk. A rank's samples wait here until the whole input has been seen,
/// since only then are the data set's shapes and types known.
class Spill {
 public:
  explicit Spill(const std::filesystem::path& path) : file_(path, RawFile::Mode::scratch) {}

  /// `before` is what precedes the samples in the data set, and `census` describes them.
  void push(const Samples& samples, const Extent& before, const Census& census);
  /// Returns false if the queue is empty. `samples` must have the right columns.
  bool pop(Samples& samples, Extent& before);

 private:
  template <class T>
  void pack(h5::Type type, const T* values, std::int64_t count);
  template <class T>
  void unpack(Array<T>& values);

  RawFile file_;
  std::int64_t written_ = 0;
  std::int64_t read_ = 0;
  Array<std::byte> record_;
  const std::byte* cursor_ = nullptr;
  Array<std::int64_t> integers_;
};

}  // namespace sparsedist
