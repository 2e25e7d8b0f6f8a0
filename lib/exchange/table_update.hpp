#pragma once

#include <span>

#include "lib/exchange/lookup_exchange.hpp"

namespace sparsedist {

/// The tables' backward pass. It takes all groups of lookups together, so that a row is updated
/// once however many of them read it.
class TableUpdate {
 public:
  explicit TableUpdate(TableStore& store) : store_(store) {}

  /// Brings each row's uses together. Needs no gradient yet, so it can run while they travel.
  void sort(Stream stream, std::span<const LookupExchange> exchanges);
  void apply(Stream stream, const UpdateRule& rule, Precision precision);

 private:
  TableStore& store_;
  SortablePairs pairs_;
  DeviceBuffer<Use> uses_;
  RowShapes gradient_shapes_;
  UpdateScratch scratch_;
};

}  // namespace sparsedist
