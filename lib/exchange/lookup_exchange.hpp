#pragma once

#include "lib/dense/frame.hpp"
#include "lib/exchange/relay.hpp"
#include "lib/exchange/splits.hpp"
#include "lib/kernels/upload.hpp"

namespace sparsedist {

/// One batch's way through one group of lookups. The methods are in the order of their use, and
/// the caller moves each Transfer between the ranks.
class LookupExchange {
 public:
  /// Batch i has copy i % size of `vectors`, from its lookup until the tables are updated.
  LookupExchange(const RoutePlan& plan, Frame& frame, std::span<VectorParcels> vectors);

  /// Folds the ids and sorts them into a message for each shard.
  void route(Stream stream);
  Transfer sizes() { return splits_.transfer(); }
  void fetch_sizes(Stream stream) { splits_.fetch(stream); }
  /// The fetched sizes must have reached the host, as for the next one.
  Transfer ids();
  const Splits& splits() const { return splits_; }

  void pool(Stream stream);
  Transfer vectors() { return vectors_->routes.homeward(); }
  void combine(Stream stream);

  /// The gradients take the vectors' place.
  void spread(Stream stream);
  Transfer gradients() { return vectors_->routes.outward(); }

  // For table_row_wise, before the vectors travel and after the gradients have:
  Transfer partial_sums() { return vectors_->partials.outward(); }
  void add_partial_sums(Stream stream) { relay_.add_partial_sums(stream); }
  void share_gradients(Stream stream) { relay_.share_gradients(stream); }
  Transfer shared_gradients() { return vectors_->partials.homeward(); }

  // For weights that are learned:
  void differentiate_weights(Stream stream);
  Transfer weight_gradients() { return weight_gradients_.homeward(); }
  void collect_weight_gradients(Stream stream);

  bool is_trained() const { return plan_.lookups.is_trained; }
  /// What this rank's shards were asked for.
  const Segments& segments() const { return segments_; }
  /// Part of the update, so that evaluating or repeating a lookup counts nothing.
  void count_keys(Stream stream) const;

 private:
  /// The batch's keys at one index. They find their rows only at the lookup, so a batch that was
  /// distributed early never holds a stale row.
  struct Search {
    KeyIndex& index;
    std::vector<int> routes;  ///< inbound
    Upload<RouteKeys> lists{routes.size()};
    Keys keys{};
    DeviceBuffer<std::uint32_t> rows;
  };

  void find_rows(Stream stream, Search& search);
  void describe_segments(Stream stream, Precision precision);
  /// Describes each lookup's value or gradient to the kernels.
  void place(Stream stream, Upload<LookupValue>& values, Matrix (Frame::*locate)(int));

  const RoutePlan& plan_;
  Frame& frame_;
  std::span<VectorParcels> vector_copies_;
  Splits splits_;
  Parcels messages_;
  VectorParcels* vectors_ = nullptr;
  Parcels weight_gradients_;

  Upload<LookupRoutes> lookups_;
  DeviceBuffer<std::uint32_t> counts_;
  DeviceBuffer<Tally> positions_;
  ScanWorkspace scan_workspace_;
  Routing routing_{};

  Upload<Segment> inbound_;
  std::vector<Search> searches_;
  Relay relay_{plan_};
  Segments segments_{};
  Upload<RouteVectors> outbound_;
  Upload<LookupValue> values_, value_gradients_;
  Pooled pooled_{};
};

}  // namespace sparsedist
