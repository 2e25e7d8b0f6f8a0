#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "io/files/paged_writer.hpp"
#include "io/files/whole_file.hpp"
#include "io/hdf5/file.hpp"
#include "mpi/world.hpp"

namespace sparsedist {

struct ArrayLayout {
  std::string path;  ///< escaped
  h5::Type type;
  h5::Shape shape;
};

/// Adds all else to a file that has its arrays.
using Describe = std::function<void(const h5::File&)>;

/// Creates a file of its final size, with its arrays unwritten. Returns where each one starts.
std::vector<std::int64_t> lay_out_arrays(const std::filesystem::path& path,
                                         const std::vector<ArrayLayout>& arrays,
                                         const Describe& describe);

/// Writes an HDF5 file's arrays, with their checksums, from all ranks at once. Rank 0 alone uses
/// the library; the others write by position. It replaces the target only when it is whole.
class ArrayWriter {
 public:
  /// Runs on rank 0 once the draft is whole and on the disk, just before it takes the target's
  /// name.
  using BeforeCommit = std::function<void(const std::filesystem::path& draft)>;

  /// Collective. Reserves the file's space, so a full disk shows at once.
  ArrayWriter(World& world, const std::filesystem::path& target, std::vector<ArrayLayout> arrays,
              const Describe& describe);

  /// Writes whole rows from host memory. Between them, the ranks write each row once.
  void write(std::size_t array, std::int64_t first_row, std::int64_t rows, const void* values);

  /// Collective.
  void commit(const BeforeCommit& before = {});

 private:
  void finish_pages();

  World& world_;
  std::filesystem::path target_;
  std::vector<ArrayLayout> arrays_;
  std::vector<std::int64_t> starts_;
  std::vector<std::uint64_t> checksums_;
  std::optional<WholeFile> whole_;  ///< on rank 0
  std::optional<PagedWriter> pages_;
};

}  // namespace sparsedist
