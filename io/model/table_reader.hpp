#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "io/model/model_file.hpp"
#include "lib/kernels/partitions.hpp"

namespace sparsedist {

/// Looks single ids up in a model's file, whatever the kind of table.
class TableReader {
 public:
  TableReader(const ModelFile& file, TableSpec table);

  /// The vector that the model reads for an id.
  void read(std::uint64_t id, std::span<float> vector) const;

 private:
  /// Nothing if it reads a shared row, or none.
  std::optional<std::int64_t> row_of(std::uint64_t id) const;
  std::optional<std::int64_t> row_of_key(std::uint64_t key) const;
  void decode(std::int64_t row, std::span<float> vector) const;

  TableSpec table_;
  Partitions partitions_;
  std::optional<InitialRows> initial_;
  std::optional<h5::Dataset> weights_, scale_bias_, codes_, shared_;
  std::optional<h5::Dataset> slots_, probes_, ids_;
};

}  // namespace sparsedist
