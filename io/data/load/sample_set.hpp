#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "io/data/load/selection.hpp"
#include "io/data/packed/packed_file.hpp"
#include "io/data/recipe.hpp"

namespace sparsedist {

struct HistoryLog;

/// Packed files, read as one data set whose rows are numbered across them.
struct DataFiles {
  struct Part {
    PackedFile packed;
    std::int64_t first_row;
    std::unique_ptr<RawFile> file;  ///< null beyond the number of files that stay open
  };

  DataFiles() = default;
  explicit DataFiles(const Recipe& recipe);
  void add(const std::filesystem::path& path);

  const Part& part_of(std::int64_t row) const;
  /// Of each bag column.
  std::vector<double> mean_bag_sizes() const;

  // What a batch has:
  std::size_t dense_columns = 0;  ///< with the targets, though they may not be stored
  std::size_t features = 0;       ///< with the columns of their weights
  // What is stored, as Recipe describes:
  std::size_t number_columns = 0;
  std::size_t bag_columns = 0;
  std::vector<std::string> spelled;  ///< the last bag columns
  /// For each column of classes, their codes in ascending order, with their places.
  std::map<std::size_t, std::vector<std::pair<double, int>>> class_places;
  int id_bytes = 4;  ///< in memory: 8 unless every id fits in 32 bits
  std::int64_t rows = 0;
  std::vector<Part> parts;  ///< none is empty
  /// If the samples were made from a log of events, their last two features are slices of this.
  std::shared_ptr<const HistoryLog> log;
};

/// The samples to train on, or those to evaluate.
class SampleSet {
 public:
  SampleSet(std::shared_ptr<const DataFiles> files, Selection selection)
      : files_(std::move(files)), selection_(std::move(selection)) {}

  std::int64_t size() const { return selection_.size(); }
  const DataFiles& files() const { return *files_; }
  /// Adds the row numbers of `count` samples, from the `first` on.
  void add_rows(std::int64_t first, std::int64_t count, Array<std::int64_t>& rows) const {
    selection_.find_rows(first, count, rows.extend(count));
  }

 private:
  std::shared_ptr<const DataFiles> files_;
  Selection selection_;
};

}  // namespace sparsedist
