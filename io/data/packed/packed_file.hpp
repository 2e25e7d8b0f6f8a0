#pragma once

#include <filesystem>
#include <vector>

#include "io/data/convert/report.hpp"
#include "io/data/packed/packer.hpp"

namespace sparsedist {

/// What follows a packed file's pages.
struct PackIndex {
  auto members() { return std::tie(report, extent, census, page_rows); }

  /// Appends it to a file that has all its pages.
  void write(PagedWriter& file) const;

  Report report;
  Extent extent;
  Census census;
  PageRows page_rows;
};

/// The pages of a group, and its rows.
struct GroupPlace {
  std::int64_t page, pages, first_row, rows;
};

/// Finds and checks a packed file's groups. It keeps no descriptor, since there may be thousands.
class PackedFile {
 public:
  /// Throws InputError if the file is absent, or its index damaged.
  explicit PackedFile(const std::filesystem::path& path);

  const std::filesystem::path& path() const { return path_; }
  const PackIndex& index() const { return index_; }
  std::int64_t bytes() const { return std::ssize(index_.page_rows) * page_bytes; }

  GroupPlace group_of(std::int64_t row) const;
  static bool is_intact(const GroupPlace& place, const std::byte* group);
  /// Reads all of it.
  bool is_intact() const;

 private:
  static constexpr std::int64_t pages_per_mark = 64;

  std::filesystem::path path_;
  PackIndex index_;
  std::vector<std::int64_t> marks_;  ///< the rows before every so many pages
};

}  // namespace sparsedist
