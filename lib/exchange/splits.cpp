#include "lib/exchange/splits.hpp"

#include <bit>

namespace sparsedist {

Splits::Splits(const RoutePlan& plan, const Schema& schema)
    : plan_(plan),
      schema_(schema),
      header_(splits_header_words(static_cast<int>(schema.tasks.size())) +
              (schema.retrieval() != nullptr)),
      device_(received_at(plan.ranks)),
      host_(device_.size()) {
  const auto between = [&](std::int64_t begin, std::int64_t end) {
    return std::as_writable_bytes(device_.span().subspan(begin, end - begin));
  };
  for (int peer = 0; peer < plan.ranks; ++peer) {
    send_.push_back(between(sent_at(peer), sent_at(peer + 1)));
    receive_.push_back(between(received_at(peer), received_at(peer + 1)));
  }
}

void Splits::write(Stream stream, const Routing& routing, const StagedBatch& batch) {
  header_[0] = batch.samples();
  for (int word = 1; const TaskSpec& task : schema_.tasks)
    header_[word++] = std::bit_cast<std::uint64_t>(batch.total_weight(schema_, task));
  if (const RetrievalSpec* retrieval = schema_.retrieval())
    header_[header_.size() - 1] = batch.on_host().ids_in(retrieval->targets);
  write_splits(stream, routing, plan_.device_first_outbound.data(), plan_.ranks,
               {header_.send(stream), static_cast<std::size_t>(header_.size())}, device_.data());
}

Tally Splits::outbound(int route) const {
  return {host_[header_.size() * (plan_.outbound[route].shard.rank + 1) + route]};
}

Tally Splits::inbound(int source, int route) const {
  return {host_[sent_at(plan_.ranks) + header_.size() * (source + 1) + route]};
}

std::int64_t Splits::global_samples() const {
  std::uint64_t total = 0;
  for (int peer = 0; peer < plan_.ranks; ++peer) total += host_[received_at(peer)];
  return static_cast<std::int64_t>(total);
}

std::int64_t Splits::targets_of(int rank) const {
  return static_cast<std::int64_t>(host_[received_at(rank) + header_.size() - 1]);
}

double Splits::global_weight(int task) const {
  double total = 0;
  for (int peer = 0; peer < plan_.ranks; ++peer)
    total += std::bit_cast<double>(host_[received_at(peer) + 1 + task]);
  return total;
}

}  // namespace sparsedist
