#include "io/data/events/item_census.hpp"

#include <cmath>

namespace sparsedist {
namespace {

using ItemsByKey = std::unordered_map<std::uint64_t, ItemCensus::Item>;

void offer_name(ItemCensus::Item& item, std::int64_t row, std::string_view name) {
  if (row >= item.first_row) return;
  item.first_row = row;
  item.name = name;
}

void offer_latest(ItemCensus::Item& item, const LogRow& row, bool is_held) {
  const auto merit = [](const LogRow& of, bool held) { return std::tuple(!held, of.time, of.row); };
  if (!item.latest_words.empty() && merit(row, is_held) < merit(item.latest(), item.is_latest_held))
    return;
  item.latest_words.assign(row.whole().begin(), row.whole().end());
  item.is_latest_held = is_held;
}

/// One member's at a time, since each may have met every item.
ItemsByKey merged_items(Crew& crew, ItemsByKey own) {
  if (crew.size() == 1) return own;
  ItemsByKey all;
  for (int member = 0; member < crew.size(); ++member) {
    const auto parts = crew.exchange(member == crew.rank() ? std::exchange(own, {}) : ItemsByKey());
    for (const auto& [key, part] : parts[member]) {
      ItemCensus::Item& item = all[key];
      item.count += part.count;
      offer_name(item, part.first_row, part.name);
      offer_latest(item, part.latest(), part.is_latest_held);
    }
  }
  return all;
}

}  // namespace

ItemNumbers::ItemNumbers(std::span<const std::uint64_t> keys) : numbers_(keys.size()) {
  for (std::uint32_t number = 0; const std::uint64_t key : keys) numbers_.emplace(key, number++);
}

ItemCensus::ItemCensus(Crew& crew, UserEvents& events, const LogLayout& layout, bool lists_users) {
  ItemsByKey own_items;
  std::vector<std::uint64_t> own_users;
  events.for_each_user([&](std::span<const LogRow> rows) {
    bool is_trained = false;
    for (const LogRow& row : rows) {
      if (!row.is_of_train || !row.has_item) continue;
      Item& item = own_items[row.item];
      item.count += !row.is_held;
      offer_name(item, row.row, row.text(layout.item_name()));
      offer_latest(item, row, row.is_held);
      is_trained |= !row.is_held;
    }
    if (lists_users && is_trained && rows[0].has_user) own_users.push_back(rows[0].user);
  });
  for (const auto& part : crew.exchange(own_users))
    users.insert(users.end(), part.begin(), part.end());
  std::ranges::sort(users);

  ItemsByKey all = merged_items(crew, std::move(own_items));
  items.reserve(all.size());
  for (auto& [key, item] : all) items.push_back(std::move(item));
  std::ranges::sort(items, {},
                    [](const Item& item) { return std::pair(-item.count, item.first_row); });
  keys.reserve(items.size());
  for (const Item& item : items) keys.push_back(item.latest().item);
}

Catalogue ItemCensus::catalogue(const Schema& schema, const LogLayout& layout) const {
  Catalogue made{.keys = keys, .users = users};
  for (const Item& item : items) {
    made.names.push_back(item.name);
    made.counts.push_back(item.count);
  }
  made.bags.resize(layout.batch_bags);
  const auto add_bags = [&](int column) {
    auto& [offsets, ids] = made.bags[column];
    offsets.push_back(0);
    for (const Item& item : items) {
      std::ranges::copy(item.latest().bag(column), std::back_inserter(ids));
      offsets.push_back(std::ssize(ids));
    }
  };
  for (int f = 0; f < std::ssize(schema.features); ++f) {
    if (!schema.features[f].is_of_item) continue;
    add_bags(f);
    if (schema.features[f].weights >= 0) add_bags(schema.features[f].weights);
  }
  for (std::size_t d = 0; d < schema.dense.size(); ++d) {
    if (!schema.dense[d].is_of_item) continue;
    made.dense.resize(items.size() * layout.numbers, NAN);
    for (std::size_t i = 0; i < items.size(); ++i)
      made.dense[i * layout.numbers + d] = std::bit_cast<double>(items[i].latest().numbers()[d]);
  }
  return made;
}

}  // namespace sparsedist
