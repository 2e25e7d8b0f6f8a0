#pragma once

#include <filesystem>

#include "io/data/convert/census.hpp"
#include "io/data/convert/report.hpp"
#include "io/data/data_file.hpp"
#include "io/data/raw_file.hpp"

namespace sparsedist {

/// Creates a data set that has room for the samples, each column in the narrowest type that fits.
void create_data_file(const std::filesystem::path& path, const Recipe& recipe, const Extent& extent,
                      const Census& census, const Report& report);

/// The report that `create_data_file` stored.
Report stored_report(const DataFile& file);

/// Fills parts of such a file, while other ranks fill the rest.
class DataWriter {
 public:
  DataWriter(const std::filesystem::path& path, const Recipe& recipe);

  /// Spoils `samples`.
  void write(Samples& samples, const Extent& before);
  void sync() const { file_.sync(); }

 private:
  template <class T>
  void write_array(const StoredArray& array, std::int64_t first, const Array<T>& values);

  RawFile file_;
  StoredColumns columns_;
  Array<std::byte> bytes_;
};

}  // namespace sparsedist
