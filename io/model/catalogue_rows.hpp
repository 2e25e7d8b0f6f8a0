#pragma once

#include "lib/spec/catalogue.hpp"

namespace sparsedist {

/// A catalogue, as the flat arrays of a model file.
struct CatalogueRows {
  static CatalogueRows of(const Catalogue& catalogue);
  Catalogue to_catalogue(const std::string& file_name) const;

  std::vector<std::uint8_t> name_bytes;
  std::vector<std::int64_t> name_offsets{0};
  std::vector<std::uint64_t> keys;
  std::vector<std::int64_t> counts;
  std::vector<std::uint8_t> is_of_item;      ///< for each bag column of a batch
  std::vector<std::int64_t> bag_offsets{0};  ///< of those columns' bags, one column after another
  std::vector<std::uint64_t> ids;
  std::vector<double> dense;
  std::vector<std::uint64_t> users;
};

template <class Rows, class Visit>
void for_each_array(Rows& rows, Visit&& visit) {
  visit("/catalogue/names/bytes", rows.name_bytes);
  visit("/catalogue/names/offsets", rows.name_offsets);
  visit("/catalogue/keys", rows.keys);
  visit("/catalogue/counts", rows.counts);
  visit("/catalogue/bags/is_of_item", rows.is_of_item);
  visit("/catalogue/bags/offsets", rows.bag_offsets);
  visit("/catalogue/bags/ids", rows.ids);
  visit("/catalogue/dense", rows.dense);
  visit("/catalogue/users", rows.users);
}

}  // namespace sparsedist
