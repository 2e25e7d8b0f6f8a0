#include "lib/exchange/relay.hpp"

#include <algorithm>
#include <utility>

namespace sparsedist {

Relay::Relay(const RoutePlan& plan)
    : plan_(plan), items_(plan.sums.size()), parts_(plan.part_count) {}

void Relay::lay_out(Stream stream, const Splits& splits, Precision precision, Parcels& partials,
                    Upload<Segment>& segments) {
  const auto bytes = [&](const RoutePlan::Partial& partial) {
    return splits.inbound(partial.source, partial.route).bags() *
           plan_.inbound[partial.route].columns * element_bytes(precision);
  };
  const auto total = [&](const std::vector<RoutePlan::Partial>& list) {
    std::int64_t sum = 0;
    for (const RoutePlan::Partial& partial : list) sum += bytes(partial);
    return sum;
  };
  partials.lay_out(
      plan_.rank, plan_.ranks, [&](int peer) { return total(plan_.partials_to[peer]); },
      [&](int peer) { return total(plan_.partials_from[peer]); });

  std::byte* sent = partials.near();
  for (int peer = 0; peer < plan_.ranks; ++peer) {
    for (const RoutePlan::Partial& partial : plan_.partials_to[peer]) {
      segments[partial.route].vectors = std::exchange(sent, sent + bytes(partial));
    }
    std::byte* received = partials.far(peer);
    for (const RoutePlan::Partial& partial : plan_.partials_from[peer]) {
      parts_[partial.part] = std::exchange(received, received + bytes(partial));
    }
  }

  std::int64_t most_bags = 0;
  for (int i = 0; i < items_.size(); ++i) {
    const RoutePlan::Sum& sum = plan_.sums[i];
    const Segment& own = segments[sum.route];
    items_[i] = {own.vectors, sum.first_part, sum.parts, own.bags,
                 plan_.inbound[sum.route].columns};
    most_bags = std::max(most_bags, own.bags);
  }
  relayed_ = {items_.send(stream), parts_.send(stream), items_.size(),
              most_bags,           plan_.shapes,        precision};
}

}  // namespace sparsedist
