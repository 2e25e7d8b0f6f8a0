#include "lib/exchange/splits.hpp"

#include <bit>

namespace sparsedist {

Splits::Splits(const RoutePlan& plan)
    : plan_(plan), device_(received_at(plan.ranks)), host_(device_.size()) {
  const auto between = [&](std::int64_t begin, std::int64_t end) {
    return std::as_writable_bytes(device_.span().subspan(begin, end - begin));
  };
  for (int peer = 0; peer < plan.ranks; ++peer) {
    send_.push_back(between(sent_at(peer), sent_at(peer + 1)));
    receive_.push_back(between(received_at(peer), received_at(peer + 1)));
  }
}

void Splits::write(Stream stream, const Routing& routing, SplitsHeader header) {
  write_splits(stream, routing, plan_.device_first_outbound.data(), plan_.ranks, header,
               device_.data());
}

Tally Splits::outbound(int route) const {
  return {host_[header_words * (plan_.outbound[route].shard.rank + 1) + route]};
}

Tally Splits::inbound(int source, int route) const {
  return {host_[sent_at(plan_.ranks) + header_words * (source + 1) + route]};
}

SplitsHeader Splits::global() const {
  SplitsHeader total{};
  for (int peer = 0; peer < plan_.ranks; ++peer) {
    total.samples += static_cast<std::int64_t>(host_[received_at(peer)]);
    total.weight += std::bit_cast<double>(host_[received_at(peer) + 1]);
  }
  return total;
}

}  // namespace sparsedist
