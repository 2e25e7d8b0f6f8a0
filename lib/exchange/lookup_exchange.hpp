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

  /// Finds the keys' rows as the indexes now have them.
  void find_rows(Stream stream);
  /// Those of them that a cache must hold.
  const Keys& cached_rows() const { return cached_.keys; }
  std::uint32_t last_hold = 0;  ///< the cache's number for the one that had them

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
  /// Nothing if the index has none of its shards.
  std::optional<FoundKeys> keys_at(const KeyIndex& index);

 private:
  /// What some of the inbound routes brought.
  struct Selection {
    Selection(const RoutePlan& plan, const std::function<const void*(int shard)>& view_of);
    /// Lists the segments' rows, or whatever stands in their place.
    void send(Stream stream, const Upload<Segment>& inbound);

    std::vector<int> routes;
    Upload<RouteKeys> lists{routes.size()};
    Keys keys{};
  };

  /// The batch's keys at one index. They find their rows only at the lookup, so a batch that was
  /// distributed early never holds a stale row.
  struct Search : Selection {
    KeyIndex& index;
    DeviceBuffer<std::uint32_t> rows;
    std::int64_t admissions = 0;  ///< that the index had made when they were found
  };

  void read_messages();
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
  Selection cached_;
  bool are_plain_;
  Relay relay_{plan_};
  Segments segments_{};
  Upload<RouteVectors> outbound_;
  Upload<LookupValue> values_, value_gradients_;
  Pooled pooled_{};
};

}  // namespace sparsedist
