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
  auto members() {
    return std::tie(path, companions, skip_rows, delimiter, likely_delimiter, columns, bytes,
                    stamp);
  }

  std::string path;
  std::vector<std::string> companions;  ///< for `npy`, the sparse file and the labels
  std::int64_t skip_rows = 0;
  std::optional<std::string> delimiter;
  std::string likely_delimiter;  ///< one more to try, if none is given
  std::vector<std::string> columns;
  std::int64_t bytes = 0;
  std::string stamp;  ///< changes whenever the files do
};

/// What `tab` or `space` stands for; any other delimiter is itself.
std::string delimiter_named(const std::string& name);

/// The format that a name such as "a.jsonl.gz" tells. Many kinds of text end in ".txt".
std::optional<DataFormat> format_named(std::string_view path);

/// Expands globs in natural order, and checks that every file is there.
std::vector<Input> find_inputs(const DataSpec& spec, const std::vector<InputSpec>& entries);

}  // namespace sparsedist
