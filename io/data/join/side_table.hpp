#pragma once

// A side table on disk: a record for each row, already parsed, and then a hash index of their keys.
// It lasts only as long as a conversion, and is no stored format.

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "io/data/number_types.hpp"
#include "io/data/samples.hpp"
#include "io/files/raw_file.hpp"

namespace sparsedist {

/// Of the texts that sample i has in these columns; 0 if one is missing, since that matches
/// nothing.
std::uint64_t hash_of_key(std::span<const IdColumn* const> columns, std::int64_t i);

/// Where a row was read.
struct RowOrigin {
  std::int64_t input = 0;
  std::int64_t line = 0;      ///< from 1; 0 in a format that has none
  std::int64_t position = 0;  ///< from 0
};

/// Appends sample i as a record.
void pack_record(const Samples& samples, std::int64_t i, RowOrigin origin, Array<std::byte>& bytes);

/// A side table's rows, found by key with two small reads and no memory that grows.
class SideTable {
 public:
  /// Of a record. All zeros in a slot that is free.
  struct Slot {
    std::uint64_t hash = 0;
    std::int64_t position = 0;
    std::int64_t size = 0;
  };

  struct Layout {
    auto members() { return std::tie(path, index_start, slots); }

    std::string path;
    std::int64_t index_start = 0;
    std::int64_t slots = 0;  ///< more than there are records
  };

  SideTable(const Layout& layout, RawFile::Mode mode) : layout_(layout), file_(layout.path, mode) {}

  /// The slot that has this hash, or else the free one where it belongs; and its place in the file.
  std::pair<Slot, std::int64_t> find(std::uint64_t hash) const;
  /// Returns the slot that has its hash already, or a free one if there was none.
  Slot insert(const Slot& slot) const;

  void read(const Slot& slot, Array<std::byte>& record) const;
  /// Adds a record's sample.
  static RowOrigin unpack(const Array<std::byte>& record, Samples& samples);

 private:
  Layout layout_;
  RawFile file_;
};

}  // namespace sparsedist
