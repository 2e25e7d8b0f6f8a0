#include "lib/exchange/lookup_exchange.hpp"

#include <algorithm>

#include "mpi/error.hpp"

namespace sparsedist {

LookupExchange::LookupExchange(const RoutePlan& plan, Frame& frame,
                               std::span<VectorParcels> vectors)
    : plan_(plan),
      frame_(frame),
      vector_copies_(vectors),
      splits_(plan, frame.graph().schema),
      lookups_(plan.tables.size()),
      inbound_(plan.inbound.size()),
      outbound_(plan.outbound.size()),
      values_(plan.tables.size()),
      value_gradients_(plan.tables.size()) {
  for (const auto& index : plan.held.indexes()) {
    std::vector<int> routes;
    for (int route = 0; route < inbound_.size(); ++route) {
      if (index->view_of(plan.inbound[route].shard)) routes.push_back(route);
    }
    if (routes.empty()) continue;
    Search& search = searches_.emplace_back(Search{*index, routes});
    for (int i = 0; const int route : routes)
      search.lists[i++].index = index->view_of(plan.inbound[route].shard);
  }
}

void LookupExchange::route(Stream stream) {
  const std::int64_t samples = frame_.rows(plan_.lookups.space).count;
  const bool weighted = plan_.lookups.weighted;
  std::int64_t most_bags = 0;
  std::int64_t most_ids = 0;
  for (int i = 0; i < lookups_.size(); ++i) {
    const std::vector<int>& inputs = frame_.graph().nodes[plan_.lookups.nodes[i]].inputs;
    const RoutePlan::Table& table = plan_.tables[i];
    const Bags& bags = frame_.bags(inputs[0]);
    const auto holds_bags = [&](int input) {
      return frame_.graph().nodes[input].kind == ValueKind::ids;
    };
    lookups_[i] = {bags,
                   weighted && !holds_bags(inputs[1]) ? frame_.value(inputs[1]) : Matrix{},
                   weighted && holds_bags(inputs.back())
                       ? BagWeights{frame_.bags(inputs.back()), true}
                       : BagWeights{},
                   static_cast<std::uint64_t>(table.rows),
                   table.partitions,
                   static_cast<std::uint64_t>(table.block_rows),
                   table.blocks,
                   table.shards_per_block,
                   plan_.route_of_shard.data() + table.first_shard,
                   table.is_relayed,
                   table.trained};
    const std::int64_t all_bags = table.blocks * samples;
    most_bags +=
        table.shards_per_block * (table.is_relayed ? all_bags : std::min(bags.most_ids, all_bags));
    most_ids += table.shards_per_block * bags.most_ids;
  }
  if (const std::int64_t most = std::max(most_ids, most_bags); most > most_ids_per_rank) {
    throw InputError("one rank's batch has {} ids or bags, but the limit is {}; lower train.batch",
                     most, most_ids_per_rank);
  }

  const int routes = outbound_.size();
  counts_.reset(routes * samples);
  positions_.reset(routes * samples + 1);
  routing_ = {lookups_.send(stream), lookups_.size(),  routes, samples, weighted,
              counts_.data(),        positions_.data()};
  const std::int64_t most_words = most_bags + (weighted ? 2 : 1) * most_ids;
  write_messages(
      stream, routing_,
      reinterpret_cast<std::uint32_t*>(messages_.reserve_near(most_words * sizeof(std::uint32_t))),
      scan_workspace_);
  splits_.write(stream, routing_, frame_.batch());
}

Transfer LookupExchange::ids() {
  splits_.lay_out(messages_, [&](Tally tally, int) {
    return tally.message_words(plan_.lookups.weighted) * sizeof(std::uint32_t);
  });
  return messages_.outward();
}

void LookupExchange::pool(Stream stream) {
  const Precision precision = frame_.workspace().parameters.precision();
  vectors_ = &vector_copies_[frame_.step() % vector_copies_.size()];
  const auto bytes = [&](Tally tally, int columns) {
    return tally.bags() * columns * element_bytes(precision);
  };
  splits_.lay_out(vectors_->routes, bytes);

  std::byte* next = vectors_->routes.near();
  for (int route = 0; route < outbound_.size(); ++route) {
    const RoutePlan::Outbound& way = plan_.outbound[route];
    outbound_[route] = {way.answers ? next : nullptr, way.shard.first_column, way.shard.columns};
    next += bytes(splits_.outbound(route), way.vector_columns());
  }
  pooled_ = {outbound_.send(stream), nullptr, precision, plan_.shapes};

  describe_segments(stream, precision);
  plan_.held.store().pool(stream, segments_);
}

void LookupExchange::describe_segments(Stream stream, Precision precision) {
  const bool weighted = plan_.lookups.weighted;
  splits_.lay_out(weight_gradients_,
                  [&](Tally tally, int) { return weighted ? tally.ids() * sizeof(float) : 0; });
  std::int64_t bags = 0;
  std::int64_t ids = 0;
  for (int source = 0; source < plan_.ranks; ++source) {
    auto* message = reinterpret_cast<std::uint32_t*>(messages_.far(source));
    std::byte* vectors = vectors_->routes.far(source);
    auto* weight_gradients = reinterpret_cast<float*>(weight_gradients_.far(source));
    for (int route = plan_.first_inbound[source]; route < plan_.first_inbound[source + 1];
         ++route) {
      const Tally tally = splits_.inbound(source, route);
      std::uint32_t* rows = message + tally.bags();
      inbound_[route] = {
          .shard = plan_.held.view_of(plan_.inbound[route].shard),
          .bag_ends = message,
          .rows = rows,
          .weights = weighted ? reinterpret_cast<float*>(rows + tally.ids()) : nullptr,
          .weight_gradients = weight_gradients,
          .vectors = vectors,
          .bags = tally.bags(),
          .ids = tally.ids(),
          .first_bag = bags,
          .first_id = ids};
      message += tally.message_words(weighted);
      vectors += tally.bags() * plan_.inbound[route].vector_columns() * element_bytes(precision);
      if (weighted) weight_gradients += tally.ids();
      bags += tally.bags();
      ids += tally.ids();
    }
  }
  if (plan_.has_relays) relay_.lay_out(stream, splits_, precision, vectors_->partials, inbound_);
  for (Search& search : searches_) find_rows(stream, search);
  segments_ = {inbound_.send(stream), inbound_.size(), bags, ids, weighted, precision,
               plan_.shapes};
}

/// Points the segments at rows in place of keys.
void LookupExchange::find_rows(Stream stream, Search& search) {
  std::int64_t count = 0;
  for (int i = 0; const int route : search.routes) {
    search.lists[i].keys = inbound_[route].rows;
    search.lists[i++].first = std::exchange(count, count + inbound_[route].ids);
  }
  search.rows.reset(count);
  for (int i = 0; const int route : search.routes)
    inbound_[route].rows = search.rows.data() + search.lists[i++].first;
  search.keys = {search.lists.send(stream), search.lists.size(), count};
  search.index.find(stream, search.keys, search.rows.data());
}

void LookupExchange::count_keys(Stream stream) const {
  for (const Search& search : searches_) search.index.count(stream, search.keys);
}

void LookupExchange::place(Stream stream, Upload<LookupValue>& values,
                           Matrix (Frame::*locate)(int)) {
  for (int i = 0; i < values.size(); ++i) {
    const int node = plan_.lookups.nodes[i];
    const Pooling pooling{frame_.graph().nodes[node].setting<Named>("pooling").index};
    values[i] = {(frame_.*locate)(node), pooling == Pooling::mean};
    pooled_.shapes.add_placement(values[i].matrix);
  }
  pooled_.values = values.send(stream);
}

void LookupExchange::combine(Stream stream) {
  place(stream, values_, &Frame::value);
  combine_vectors(stream, routing_, pooled_);
}

void LookupExchange::spread(Stream stream) {
  place(stream, value_gradients_, &Frame::gradient);
  spread_gradients(stream, routing_, pooled_);
}

void LookupExchange::differentiate_weights(Stream stream) {
  sparsedist::weight_gradients(stream, segments_);
}

void LookupExchange::collect_weight_gradients(Stream stream) {
  for (int i = 0; i < lookups_.size(); ++i) {
    const int node = plan_.lookups.nodes[i];
    const auto gradient = frame_.input_gradient(node, 1);
    if (!gradient) continue;
    frame_.prepare_input_gradients(stream, node);
    sparsedist::collect_weight_gradients(
        stream, routing_, i, reinterpret_cast<float*>(weight_gradients_.near()), *gradient);
  }
}

}  // namespace sparsedist
