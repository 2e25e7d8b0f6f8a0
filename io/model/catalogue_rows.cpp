#include "io/model/catalogue_rows.hpp"

#include <algorithm>
#include <span>

#include "mpi/error.hpp"

namespace sparsedist {
namespace {

bool are_offsets(const std::vector<std::int64_t>& offsets, std::size_t parts, std::int64_t values) {
  return offsets.size() == parts + 1 && offsets.front() == 0 && offsets.back() == values &&
         std::ranges::is_sorted(offsets);
}

}  // namespace

CatalogueRows CatalogueRows::of(const Catalogue& catalogue) {
  CatalogueRows rows{.keys = catalogue.keys,
                     .counts = catalogue.counts,
                     .dense = catalogue.dense,
                     .users = catalogue.users};
  for (const std::string& name : catalogue.names) {
    rows.name_bytes.insert(rows.name_bytes.end(), name.begin(), name.end());
    rows.name_offsets.push_back(std::ssize(rows.name_bytes));
  }
  for (const auto& [offsets, ids] : catalogue.bags) {
    rows.is_of_item.push_back(!offsets.empty());
    for (std::size_t i = 1; i < offsets.size(); ++i)
      rows.bag_offsets.push_back(std::ssize(rows.ids) + offsets[i]);
    rows.ids.insert(rows.ids.end(), ids.begin(), ids.end());
  }
  return rows;
}

Catalogue CatalogueRows::to_catalogue(const std::string& file_name) const {
  const std::size_t items = keys.size();
  const std::size_t columns = is_of_item.size() - std::ranges::count(is_of_item, 0);
  if (items == 0 || counts.size() != items || dense.size() % items != 0 ||
      !are_offsets(name_offsets, items, std::ssize(name_bytes)) ||
      !are_offsets(bag_offsets, columns * items, std::ssize(ids))) {
    throw InputError("{}: the arrays under /catalogue do not fit each other", file_name);
  }
  Catalogue catalogue{.keys = keys, .counts = counts, .dense = dense, .users = users};
  catalogue.names.reserve(items);
  for (std::size_t i = 0; i < items; ++i) {
    catalogue.names.emplace_back(name_bytes.begin() + name_offsets[i],
                                 name_bytes.begin() + name_offsets[i + 1]);
  }
  catalogue.bags.resize(is_of_item.size());
  for (std::size_t c = 0, first = 0; c < is_of_item.size(); ++c) {
    if (!is_of_item[c]) continue;
    const auto offsets = std::span(bag_offsets).subspan(first, items + 1);
    Catalogue::Column& column = catalogue.bags[c];
    column.ids.assign(ids.begin() + offsets.front(), ids.begin() + offsets.back());
    column.offsets.assign(offsets.begin(), offsets.end());
    for (std::int64_t& offset : column.offsets) offset -= offsets.front();
    first += items;
  }
  return catalogue;
}

}  // namespace sparsedist
