#pragma once

#include <unordered_map>

#include "io/data/events/user_events.hpp"

namespace sparsedist {

/// Finds an item's number by its key.
class ItemNumbers {
 public:
  explicit ItemNumbers(std::span<const std::uint64_t> keys = {});

  /// `no_item` for one outside the catalogue.
  std::uint32_t of(std::uint64_t key) const {
    const auto found = numbers_.find(key);
    return found == numbers_.end() ? no_item : found->second;
  }
  std::uint32_t of(const LogRow& row) const { return row.has_item ? of(row.item) : no_item; }

 private:
  std::unordered_map<std::uint64_t, std::uint32_t> numbers_;
};

/// The items of `data.train`, and its users. The same on every member.
struct ItemCensus {
  struct Item {
    auto members() { return std::tie(name, first_row, count, latest_words, is_latest_held); }
    LogRow latest() const { return LogRow(latest_words.data()); }

    std::string name;
    std::int64_t first_row = INT64_MAX;
    std::int64_t count = 0;
    /// A held-out row only if it has no other, so that evaluation learns nothing from its own rows.
    std::vector<std::uint64_t> latest_words;
    bool is_latest_held = true;
  };

  /// Collective.
  ItemCensus(Crew& crew, UserEvents& events, const LogLayout& layout, bool lists_users);

  /// With the columns that the schema gives to the item.
  Catalogue catalogue(const Schema& schema, const LogLayout& layout) const;

  // In the catalogue's order:
  std::vector<Item> items;
  std::vector<std::uint64_t> keys;
  std::vector<std::uint64_t> users;  ///< see Catalogue
};

}  // namespace sparsedist
