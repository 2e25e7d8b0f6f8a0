#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "io/data/data_spec.hpp"

namespace sparsedist {

/// One file to read, and how.
struct Input {
  auto members() { return std::tie(path, companions, skip_rows, delimiter, columns, bytes, stamp); }

  std::string path;
  std::vector<std::string> companions;  ///< for `npy`, the sparse file and the labels
  std::int64_t skip_rows = 0;
  std::optional<std::string> delimiter;
  std::vector<std::string> columns;
  std::int64_t bytes = 0;
  std::string stamp;  ///< changes whenever the files do
};

/// Expands globs in natural order, and checks that every file is there.
std::vector<Input> find_inputs(const DataSpec& spec, const std::vector<InputSpec>& entries);

}  // namespace sparsedist
