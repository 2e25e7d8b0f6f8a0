#pragma once

#include <filesystem>
#include <string>

namespace sparsedist {

/// Whether csv_cell puts a `'` before it.
bool looks_like_formula(const std::string& text);

/// Text as one CSV cell that no spreadsheet takes for a formula.
std::string csv_cell(std::string text);

/// For an output whose name chooses its format: refuses one that ends in neither .csv nor .h5.
void check_csv_or_hdf5(const std::filesystem::path& path);

}  // namespace sparsedist
