#pragma once

#include <filesystem>
#include <functional>
#include <span>
#include <string>

namespace sparsedist {

using ReadVector = std::function<std::span<const float>(std::size_t index)>;

/// Writes each id beside its `dim` values, as CSV or HDF5 by the file's name. Replaces it, whole.
void write_vectors(const std::filesystem::path& path, std::span<const std::string> ids, int dim,
                   const ReadVector& vector_of);

}  // namespace sparsedist
