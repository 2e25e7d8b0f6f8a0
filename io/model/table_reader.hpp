#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "io/model/model_file.hpp"
#include "lib/spec/table_spec.hpp"

namespace sparsedist {

/// Looks single ids up in a model's file, whether the table is full, pruned or compact.
class TableReader {
 public:
  TableReader(const ModelFile& file, TableSpec table);

  /// The vector that the model reads for a folded id.
  void read(std::int64_t id, std::span<float> vector) const;

 private:
  std::int64_t physical_row(std::int64_t id) const;
  void read_compact(std::int64_t id, std::span<float> vector) const;

  TableSpec table_;
  std::optional<InitialRows> initial_;
  std::optional<h5::Dataset> weights_, slots_, scale_bias_, codes_, fallback_;
};

}  // namespace sparsedist
