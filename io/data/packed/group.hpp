#pragma once

// The loader's own layout of samples: a file of pages, then an index. A *group* is some consecutive
// rows, column by column, in one page unless they are very wide. So a run of rows costs one large
// read, a hash guards every byte that is used, and no two ranks ever write one page.
// It is only a cache, and no stored format.

#include <cstddef>
#include <cstdint>
#include <span>

#include "io/data/number_types.hpp"
#include "io/files/paged_writer.hpp"

namespace sparsedist {

struct GroupHead {
  std::uint64_t hash;  ///< of the rest of the group
  std::int64_t bytes;  ///< without the padding to a whole page
  std::int32_t rows;
  h5::Type offset_type;
};

/// One of these for each column follows the head: label, weight, the dense ones, then the bags.
struct GroupColumn {
  static constexpr int label = 0, weight = 1, first_dense = 2;
  /// As a width: rows + 1 offsets lie just before the values.
  static constexpr std::int32_t uneven = -1;

  std::int64_t start;  ///< of the values, within the group
  std::int32_t width;  ///< values a row
  h5::Type type;
};

/// A group in memory.
class Group {
 public:
  Group() = default;
  explicit Group(const std::byte* bytes) : bytes_(bytes) {}

  GroupHead head() const { return element_at<GroupHead>(bytes_, 0); }
  GroupColumn column(std::size_t index) const {
    return element_at<GroupColumn>(bytes_ + sizeof(GroupHead), static_cast<std::int64_t>(index));
  }
  const std::byte* values(const GroupColumn& column) const { return bytes_ + column.start; }
  const std::byte* offsets(const GroupColumn& column) const {
    return values(column) - (head().rows + 1) * h5::size_of(head().offset_type);
  }

 private:
  const std::byte* bytes_ = nullptr;
};

/// It depends on the place too, so that a page in another's place is noticed.
std::uint64_t hash_at(std::int64_t page, std::span<const std::byte> bytes);

}  // namespace sparsedist
