#pragma once

#include "lib/batch/staged_batch.hpp"
#include "lib/exchange/parcels.hpp"
#include "lib/exchange/route_plan.hpp"
#include "lib/kernels/routing.hpp"
#include "lib/kernels/upload.hpp"

namespace sparsedist {

/// How many bags and ids each route carries in one batch. They are counted on the device and
/// exchanged, and the host then reads them: the only thing in a step that it waits for.
class Splits {
 public:
  Splits(const RoutePlan& plan, const Schema& schema);

  void write(Stream stream, const Routing& routing, const StagedBatch& batch);
  Transfer transfer() const { return {send_, receive_}; }
  void fetch(Stream stream) { host_.assign(stream, device_); }

  // Once fetched:

  Tally outbound(int route) const;
  Tally inbound(int source, int route) const;
  std::int64_t global_samples() const;
  double global_weight(int task) const;
  /// Under retrieval, how many items a rank's samples ask for.
  std::int64_t targets_of(int rank) const;

  /// Gives each route size(tally, columns) bytes, at both of its ends.
  template <class Size>
  void lay_out(Parcels& parcels, const Size& size) const {
    const auto bytes_to = [&](int peer) {
      std::int64_t total = 0;
      for (int route = plan_.first_outbound[peer]; route < plan_.first_outbound[peer + 1]; ++route)
        total += size(outbound(route), plan_.outbound[route].vector_columns());
      return total;
    };
    const auto bytes_from = [&](int peer) {
      std::int64_t total = 0;
      for (int route = plan_.first_inbound[peer]; route < plan_.first_inbound[peer + 1]; ++route)
        total += size(inbound(peer, route), plan_.inbound[route].vector_columns());
      return total;
    };
    parcels.lay_out(plan_.rank, plan_.ranks, bytes_to, bytes_from);
  }

 private:
  std::int64_t sent_at(int peer) const {
    return header_.size() * peer + plan_.first_outbound[peer];
  }
  std::int64_t received_at(int peer) const {
    return sent_at(plan_.ranks) + header_.size() * peer + plan_.first_inbound[peer];
  }

  const RoutePlan& plan_;
  const Schema& schema_;
  Upload<std::uint64_t> header_;
  DeviceBuffer<std::uint64_t> device_;  ///< what is sent, then what is received
  PinnedBuffer<std::uint64_t> host_;
  std::vector<Block> send_, receive_;
};

}  // namespace sparsedist
