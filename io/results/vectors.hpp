#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>

namespace sparsedist {

/// Writes each id beside its values, some at a time. The file appears only on `commit`.
class VectorWriter {
 public:
  virtual ~VectorWriter() = default;

  /// `vectors` is [ids, dim].
  virtual void append(std::span<const std::string> ids, std::span<const float> vectors) = 0;
  virtual void commit() = 0;
};

/// CSV or HDF5, by the file's name.
std::unique_ptr<VectorWriter> make_vector_writer(const std::filesystem::path& path,
                                                 std::int64_t rows, int dim);

}  // namespace sparsedist
