#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "io/files/whole_file.hpp"
#include "io/hdf5/file.hpp"
#include "io/model/header.hpp"
#include "mpi/world.hpp"

namespace sparsedist {

struct ModelArray {
  std::string path;  ///< escaped
  h5::Type type;
  h5::Shape shape;
};

/// Creates a model file of its final size, with its arrays still unwritten. One rank calls it.
void lay_out_model(const std::filesystem::path& path, const ModelHeader& header,
                   const std::vector<ModelArray>& arrays);

/// Writes a model file from all ranks at once. It replaces the target only when it is whole.
class ModelWriter {
 public:
  /// Collective. Rank 0's header counts. Reserves the file's space, so a full disk shows at once.
  ModelWriter(World& world, const std::filesystem::path& target, const ModelHeader& header,
              std::vector<ModelArray> arrays);

  /// Writes packed values from host memory. Between them, the ranks write each element once.
  void write(std::size_t array, const h5::Slab& slab, const void* values);

  /// Collective.
  void commit();

 private:
  World& world_;
  std::vector<ModelArray> arrays_;
  std::optional<WholeFile> whole_;  ///< on rank 0
  std::string draft_;
  std::optional<h5::File> file_;
  std::vector<h5::Dataset> datasets_;
  std::vector<std::uint64_t> checksums_;
  std::int64_t unsynced_bytes_ = 0;
};

/// Collective: adds up the ranks' shares of each checksum.
std::vector<std::uint64_t> total_checksums(World& world, std::vector<std::uint64_t> shares);

}  // namespace sparsedist
