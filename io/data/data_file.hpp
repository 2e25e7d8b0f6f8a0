#pragma once

// The HDF5 data set, as docs/formats.md describes it.

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "io/data/recipe.hpp"
#include "io/hdf5/file.hpp"

namespace sparsedist {

/// The name under /ids and /offsets of a Recipe's feature.
std::string stored_bag_name(const Recipe& recipe, std::size_t column);
/// The name under /dense of a Recipe's target.
std::string stored_target_name(const Recipe& recipe, std::size_t target);

/// The names under /dense, /ids and /text.
std::vector<std::string> stored_columns(const h5::File& file);
/// Whether a conversion has already added the columns of side tables.
bool is_joined(const h5::File& file);

/// The datasets that hold what a Recipe asks for. Their types and shapes are checked; their
/// values are not.
struct DataFile {
  struct BagColumn {
    /// Whether its ids are hashes already.
    bool is_hashed() const { return made_by == IdKind::hash || may_be_hashed; }

    h5::Dataset ids;
    std::optional<h5::Dataset> offsets;
    std::int64_t width;             ///< of every bag, where there are no offsets
    std::optional<IdKind> made_by;  ///< hash or hex, if the file says that text was read so
    bool may_be_hashed = false;     ///< it was converted without saying how, and has 64-bit ids
    std::optional<h5::Dataset> weights;  ///< of the ids' shape
  };

  /// A number for each sample.
  struct ValueColumn {
    h5::Dataset values;
    std::string rule;                  ///< the one that a conversion has already applied, if any
    std::vector<std::string> classes;  ///< if there are any, a value is a place among them
  };

  /// It has one of the two.
  struct TextColumn {
    std::optional<ValueColumn> numbers;
    std::optional<BagColumn> bags;
    bool is_text = false;  ///< whether the bags hold bytes, and not ids
  };

  DataFile(const std::filesystem::path& path, const Recipe& recipe);
  /// The paths of the file's other columns.
  std::vector<std::string> unused() const;

  h5::File file;
  std::int64_t samples = -1;
  std::optional<h5::Dataset> labels;
  std::string label_rule;  ///< the one that a conversion has already applied, if any
  std::optional<h5::Dataset> weights;
  std::vector<h5::Dataset> dense;  ///< one for all the elements of a vector
  std::vector<ValueColumn> targets;
  std::optional<h5::Dataset> times;
  std::vector<BagColumn> bags;
  std::vector<TextColumn> texts;  ///< the spelled columns

 private:
  h5::Dataset open_numbers(const std::string& path, std::int64_t width = 1);
  ValueColumn open_values(const std::string& column, const std::string& own_name = "");
  BagColumn open_bags(const std::string& path, const std::string& offsets_path);
  BagColumn open_feature(const std::string& part, bool is_weighted);
  TextColumn open_text(const std::string& column);
  void expect_samples(const h5::Dataset& dataset, std::int64_t count);

  std::string first_column_;
};

/// Makes a new model read ids as the first data set's were read, so that the same ids in text reach
/// the same rows: integers are only folded, unless the file says that they were hashed or
/// hexadecimal.
void read_ids_as_in(const std::vector<InputSpec>& entries, DataSpec& spec);

}  // namespace sparsedist
