#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "lib/spec/table_spec.hpp"

namespace sparsedist {

/// The file of vectors that a table starts from: HDF5 or CSV as `vectors` writes them, other
/// delimited text with or without a header, or the text of word2vec and GloVe.
struct VectorFile {
  using Visit = std::function<void(std::string_view id, std::span<const float> vector)>;

  /// Shows `visit` each entry in turn. A refusal gets its place, also one that `visit` throws.
  void scan(const Visit& visit) const;

  const TableSpec& table;
  std::string id_column;       ///< in the data, and so perhaps in the file's header
  bool skips_numbers = false;  ///< then the vectors are empty
};

}  // namespace sparsedist
