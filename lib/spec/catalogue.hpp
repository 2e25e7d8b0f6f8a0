#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace sparsedist {

/// In place of an item's number: one outside the catalogue, or the end of a list.
inline constexpr std::uint32_t no_item = UINT32_MAX;

/// The items that a retrieval model chooses from. Every rank has all of it, on the host.
/// An item's number is its place here: the commonest first, and among equals the first to appear.
struct Catalogue {
  /// Item i owns ids [offsets[i], offsets[i + 1]).
  struct Column {
    std::vector<std::int64_t> offsets;
    std::vector<std::uint64_t> ids;
  };

  std::int64_t size() const { return std::ssize(names); }

  std::vector<std::string> names;    ///< spelled as in the input
  std::vector<std::uint64_t> keys;   ///< hashes of their usual spellings, which identify them
  std::vector<std::int64_t> counts;  ///< of training events; 0 for an item that is only held out
  /// By the bag column of a batch. Only those of the items' features and weights have offsets.
  std::vector<Column> bags;
  /// [items, Schema::row_width()], raw as in a batch. Empty if no dense column is the items'.
  std::vector<double> dense;
  /// Hashes of the users with a training event, ascending. Empty unless a table reads their ids.
  std::vector<std::uint64_t> users;
};

}  // namespace sparsedist
