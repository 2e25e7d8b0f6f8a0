#pragma once

// The HDF5 data set, as docs/formats.md describes it.

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "io/data/recipe.hpp"
#include "io/hdf5/file.hpp"

namespace sparsedist {

/// The name under /ids and /offsets of a Recipe's bag column.
std::string stored_bag_name(const Recipe& recipe, std::size_t column);

/// The datasets that hold what a Recipe asks for. Their types and shapes are checked; their
/// values are not.
struct DataFile {
  struct BagColumn {
    h5::Dataset ids;
    std::optional<h5::Dataset> offsets;
    std::int64_t width;  ///< of every bag, where there are no offsets
  };

  DataFile(const std::filesystem::path& path, const Recipe& recipe);
  /// The paths of the file's other columns.
  std::vector<std::string> unused() const;

  h5::File file;
  std::int64_t samples = -1;
  std::optional<h5::Dataset> labels;
  std::string label_rule;  ///< the one that a conversion has already applied, if any
  std::optional<h5::Dataset> weights;
  std::vector<h5::Dataset> dense;
  std::vector<BagColumn> bags;

 private:
  h5::Dataset open_numbers(const std::string& path);
  BagColumn open_bags(const std::string& part);
  void expect_samples(const h5::Dataset& dataset, std::int64_t count);

  std::string first_column_;
};

/// Where a dataset's values lie in its file. With these, samples are read and written by position,
/// without the library's lock and allocations.
struct StoredArray {
  std::int64_t position(std::int64_t index) const { return start + index * h5::size_of(type); }

  std::int64_t start = 0;
  h5::Type type = h5::Type::uint8;
};

struct StoredBags {
  StoredArray ids;
  std::optional<StoredArray> offsets;
  std::int64_t width = 0;
  std::int64_t id_count = 0;
};

struct StoredColumns {
  /// Nothing if a dataset is chunked, compressed or of a foreign type.
  static std::optional<StoredColumns> of(const DataFile& file);

  std::int64_t samples = 0;
  std::optional<StoredArray> labels;
  std::optional<StoredArray> weights;
  std::vector<StoredArray> dense;
  std::vector<StoredBags> bags;
};

}  // namespace sparsedist
