#pragma once

#include <optional>

#include "io/model/model_file.hpp"
#include "io/onnx/tensor.hpp"
#include "lib/kernels/partitions.hpp"

namespace sparsedist::exporting {

/// Copies a float32 array of the model's file.
Tensor stored_array(OnnxFile& file, const h5::Dataset& dataset);

/// Ids, and whether any id is among them, and where.
class IdSet {
 public:
  /// `ids` ascend as signed numbers.
  IdSet(OnnxFile& file, Integers ids);
  struct Found {
    Tensor is_there, place;  ///< the place is valid in any case
  };
  Found find(const Tensor& ids) const;

 private:
  std::int64_t count_;
  Tensor ids_;
};

/// A table of any kind. Whatever its index was, it becomes a sorted list of the ids that have rows.
class ExportedTable {
 public:
  ExportedTable(OnnxFile& file, World& world, const ModelFile& model, TableSpec table);

  struct Rows {
    Tensor vectors;                 ///< with a further axis
    std::optional<Tensor> counted;  ///< whether each id counts in a mean, unless all do
  };
  Rows look_up(const Tensor& ids, bool wants_counted);

 private:
  h5::Dataset open(const char* name) const;
  void read_index();
  /// With a row of zeros after them, for the ids that have none.
  Tensor copy_rows(const char* name, const InitialRows* untrained = nullptr);
  Tensor decode(const Tensor& rows) const;
  Tensor shared_row_of(const Tensor& id) const;

  OnnxFile& file_;
  World& world_;
  const ModelFile& model_;
  TableSpec table_;
  Partitions partitions_;
  std::int64_t stored_rows_ = 0;
  Tensor weights_;
  std::optional<Tensor> scale_bias_, shared_, rows_of_ids_, trained_;
  std::optional<IdSet> ids_;
  std::vector<std::uint8_t> is_trained_;
  std::int64_t shared_dim_ = 0;
};

}  // namespace sparsedist::exporting
