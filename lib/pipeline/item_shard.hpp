#pragma once

#include "lib/metrics/recommendation.hpp"
#include "lib/pipeline/model.hpp"

namespace sparsedist {

/// This rank's share of the catalogue, as the item tower's vectors. All is collective, and needs a
/// flushed pipeline.
class ItemShard {
 public:
  explicit ItemShard(Model& model);

  /// Gives each of this rank's users the best of all ranks' items. `queries` has a row for each.
  void rank(std::span<Recommendation> users, std::vector<float> queries, int k);

  /// A copy on the host.
  std::vector<float> vectors() const;
  int width() const { return width_; }

 private:
  struct Queries;
  std::vector<Ranked> search(const Queries& queries, std::int64_t first, std::int64_t count, int k);

  World& world_;
  int width_;
  std::int64_t first_item_, items_;
  DeviceBuffer<float> vectors_;
  Multiplier multiplier_;
  Scratch scratch_;
};

}  // namespace sparsedist
