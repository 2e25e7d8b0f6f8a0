#pragma once

#include <vector>

#include "io/data/convert/census.hpp"
#include "io/data/packed/group.hpp"

namespace sparsedist {

/// For each page, how many rows the group that begins there has; 0 where a group goes on.
using PageRows = std::vector<std::uint16_t>;

/// Lays a piece's samples out in groups.
class Packer {
 public:
  explicit Packer(bool weighted) : weighted_(weighted) {}

  /// Spoils the labels.
  void pack(Samples& samples, const Census& census);
  const PageRows& page_rows() const { return page_rows_; }
  /// The pages, ready to be written from `first_page` on.
  std::span<const std::byte> sealed(std::int64_t first_page);

 private:
  std::int64_t bytes_of(const Samples& samples, std::int64_t first, std::int64_t rows,
                        h5::Type offset_type) const;
  void add_group(const Samples& samples, std::int64_t first, GroupHead head, std::int64_t pages);

  bool weighted_;
  std::vector<GroupColumn> columns_;
  PageRows page_rows_;
  Array<std::byte> pages_;
  Array<std::int64_t> offsets_;
};

}  // namespace sparsedist
