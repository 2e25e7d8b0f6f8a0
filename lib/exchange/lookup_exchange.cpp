#include "lib/exchange/lookup_exchange.hpp"

#include <algorithm>

#include "mpi/error.hpp"

namespace sparsedist {
namespace {

std::vector<int> routes_with(const RoutePlan& plan,
                             const std::function<const void*(int)>& view_of) {
  std::vector<int> routes;
  for (int route = 0; route < std::ssize(plan.inbound); ++route) {
    if (view_of(plan.inbound[route].shard)) routes.push_back(route);
  }
  return routes;
}

}  // namespace

LookupExchange::Selection::Selection(const RoutePlan& plan,
                                     const std::function<const void*(int)>& view_of)
    : routes(routes_with(plan, view_of)) {
  for (int i = 0; const int route : routes) lists[i++].index = view_of(plan.inbound[route].shard);
}

void LookupExchange::Selection::send(Stream stream, const Upload<Segment>& inbound) {
  std::int64_t count = 0;
  for (int i = 0; const int route : routes) {
    const Segment& segment = inbound[route];
    const bool are_keys = segment.rows == segment.low_words;
    lists[i] = {lists[i].index, segment.rows, count, segment.ids,
                are_keys ? segment.high_words : nullptr};
    count += segment.ids;
    ++i;
  }
  keys = {lists.send(stream), lists.size(), count};
}

LookupExchange::LookupExchange(const RoutePlan& plan, Frame& frame,
                               std::span<VectorParcels> vectors)
    : plan_(plan),
      frame_(frame),
      vector_copies_(vectors),
      splits_(plan, frame.graph().schema),
      lookups_(plan.tables.size()),
      inbound_(plan.inbound.size()),
      cached_(plan, std::bind_front(&RowCache::view_of, &plan.held.cache())),
      are_plain_(plan.held.are_plain()),
      outbound_(plan.outbound.size()),
      values_(plan.tables.size()),
      value_gradients_(plan.tables.size()) {
  for (const auto& index : plan.held.indexes()) {
    Selection own(plan, std::bind_front(&KeyIndex::view_of, index.get()));
    if (!own.routes.empty()) searches_.push_back({std::move(own), *index});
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
  routing_ = {lookups_.send(stream),       lookups_.size(), routes,           samples, weighted,
              plan_.lookups.has_wide_keys, counts_.data(),  positions_.data()};
  const std::int64_t most_words = most_bags + routing_.words_an_id() * most_ids;
  write_messages(
      stream, routing_,
      reinterpret_cast<std::uint32_t*>(messages_.reserve_near(most_words * sizeof(std::uint32_t))),
      scan_workspace_);
  splits_.write(stream, routing_, frame_.batch());
}

Transfer LookupExchange::ids() {
  splits_.lay_out(messages_, [&](Tally tally, int) {
    return tally.message_words(plan_.lookups.words_an_id()) * sizeof(std::uint32_t);
  });
  return messages_.outward();
}

void LookupExchange::read_messages() {
  const Lookups& group = plan_.lookups;
  std::int64_t bags = 0;
  std::int64_t ids = 0;
  for (int source = 0; source < plan_.ranks; ++source) {
    auto* message = reinterpret_cast<std::uint32_t*>(messages_.far(source));
    for (int route = plan_.first_inbound[source]; route < plan_.first_inbound[source + 1];
         ++route) {
      const Tally tally = splits_.inbound(source, route);
      std::uint32_t *rows = message + tally.bags(), *weights = rows + tally.ids();
      inbound_[route] = {
          .shard = plan_.held.view_of(plan_.inbound[route].shard),
          .bag_ends = message,
          .rows = rows,
          .weights = group.weighted ? reinterpret_cast<float*>(weights) : nullptr,
          .bags = tally.bags(),
          .ids = tally.ids(),
          .first_bag = bags,
          .first_id = ids,
          .low_words = rows,
          .high_words = group.has_wide_keys ? weights + group.weighted * tally.ids() : nullptr};
      message += tally.message_words(group.words_an_id());
      bags += tally.bags();
      ids += tally.ids();
    }
  }
  segments_ = {.count = inbound_.size(), .bags = bags, .ids = ids, .weighted = group.weighted};
}

void LookupExchange::find_rows(Stream stream) {
  read_messages();
  for (Search& search : searches_) {
    search.send(stream, inbound_);
    search.rows.reset(search.keys.count);
    search.index.find(stream, search.keys, search.rows.data());
    search.admissions = search.index.admissions();
    for (int i = 0; const int route : search.routes)
      inbound_[route].rows = search.rows.data() + search.lists[i++].first;
  }
  cached_.send(stream, inbound_);
}

void LookupExchange::pool(Stream stream) {
  const Precision precision = frame_.workspace().parameters.precision();
  vectors_ = &vector_copies_[frame_.step() % vector_copies_.size()];
  const auto bytes = [&](Tally tally, int columns) {
    return tally.bags() * columns * element_bytes(precision);
  };
  splits_.lay_out(vectors_->routes, bytes);

  std::byte* next = nullptr;
  for (int route = 0; route < outbound_.size(); ++route) {
    const RoutePlan::Outbound& way = plan_.outbound[route];
    if (route == plan_.first_outbound[way.shard.rank]) next = vectors_->routes.near(way.shard.rank);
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
  for (int source = 0; source < plan_.ranks; ++source) {
    std::byte* vectors = vectors_->routes.far(source);
    auto* weight_gradients = reinterpret_cast<float*>(weight_gradients_.far(source));
    for (int route = plan_.first_inbound[source]; route < plan_.first_inbound[source + 1];
         ++route) {
      Segment& segment = inbound_[route];
      segment.vectors = vectors;
      segment.weight_gradients = weight_gradients;
      vectors += segment.bags * plan_.inbound[route].vector_columns() * element_bytes(precision);
      if (weighted) weight_gradients += segment.ids;
    }
  }
  if (plan_.has_relays) relay_.lay_out(stream, splits_, precision, vectors_->partials, inbound_);
  segments_.items = inbound_.send(stream);
  segments_.precision = precision;
  segments_.shapes = RowShapes(plan_.shapes, plan_.held.tail_shapes());
  segments_.are_plain = are_plain_;
  segments_.is_training = frame_.workspace().is_training;
}

std::optional<FoundKeys> LookupExchange::keys_at(const KeyIndex& index) {
  for (Search& search : searches_) {
    if (&search.index == &index)
      return FoundKeys{search.keys, search.rows.data(), search.admissions};
  }
  return std::nullopt;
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
