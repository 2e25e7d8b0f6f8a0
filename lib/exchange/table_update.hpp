#pragma once

#include <span>

#include "lib/exchange/lookup_exchange.hpp"

namespace sparsedist {

/// The tables' backward pass. It takes all groups of lookups together, so that a row is updated
/// once however many of them read it.
class TableUpdate {
 public:
  explicit TableUpdate(Tables& store) : store_(store) {}

  /// Brings each row's uses together. Needs no gradient yet, so it can run while they travel.
  void sort(Stream stream, std::span<const LookupExchange> exchanges);
  void apply(Stream stream, int rule, const UpdateRule& update, Precision precision);

 private:
  Tables& store_;
  SortablePairs pairs_;
  DeviceBuffer<Use> uses_;
  RowShapes gradient_shapes_;
  UpdateScratch scratch_;
};

}  // namespace sparsedist
