#include "lib/kernels/routing.hpp"

#include "lib/kernels/launch.hpp"
#include "lib/kernels/routed_bag.hpp"

namespace sparsedist {
namespace kernels {

/// The three parts of a route's message, from this bag's place in each.
struct MessageCursor {
  std::uint32_t* end;
  std::uint32_t* rows;
  std::uint32_t* weights;

  KOKKOS_FUNCTION MessageCursor(const RoutedBag& bag, int route, std::uint32_t* messages) {
    std::uint32_t* message = messages + bag.before(route).message_words(bag.routing.weighted);
    const Tally all = bag.carried(route, bag.routing.samples);
    end = message + bag.ahead(route).bags();
    rows = message + all.bags() + bag.ahead(route).ids();
    weights = rows + all.ids();
  }
};

KOKKOS_INLINE_FUNCTION int weight_column(const Matrix& weights, std::int64_t j) {
  return lesser<std::int64_t>(j, weights.columns - 1);
}

KOKKOS_INLINE_FUNCTION float weight_of(const RoutedBag& bag, std::int64_t j) {
  const Matrix& weights = bag.lookup.weights;
  const int c = weight_column(weights, j);
  if (weights.precision == Precision::fp32) return Cells<float>(weights)(bag.sample, c);
  return Cells<Bf16>(weights)(bag.sample, c);
}

/// The common case: the whole bag goes one way, so no id needs looking at to count it.
KOKKOS_INLINE_FUNCTION bool stays_whole(const RoutedBag& bag) {
  return bag.shards() == 1 && !bag.routing.weighted;
}

/// In a count: the bag travels even if it has no id.
constexpr std::uint32_t sent_anyway = 1U << 31;

KOKKOS_INLINE_FUNCTION void count_ids(const RoutedBag& bag) {
  if (stays_whole(bag)) {
    bag.count(bag.lookup.routes[0]) = bag.length();
  } else {
    bag.walk([](std::int64_t, int, std::uint32_t, std::uint32_t) {});
  }
  if (!bag.lookup.sends_empty_bags) return;
  for (int shard = 0; shard < bag.shards(); ++shard)
    bag.count(bag.lookup.routes[shard]) |= sent_anyway;
}

KOKKOS_INLINE_FUNCTION void write_bag(const RoutedBag& bag, std::uint32_t* messages) {
  for (int shard = 0; shard < bag.shards(); ++shard) {
    const int route = bag.lookup.routes[shard];
    if (!bag.uses(route)) continue;
    *MessageCursor(bag, route, messages).end = bag.carried(route, bag.sample + 1).ids();
  }
  if (stays_whole(bag)) {
    std::uint32_t* rows = MessageCursor(bag, bag.lookup.routes[0], messages).rows;
    const std::uint64_t* ids = bag.ids();
    const std::int64_t length = bag.length();
    for (std::int64_t j = 0; j < length; ++j) rows[j] = bag.lookup.place_of(ids[j]);
    return;
  }
  bag.walk([&](std::int64_t j, int route, std::uint32_t row, std::uint32_t earlier) {
    const MessageCursor cursor(bag, route, messages);
    cursor.rows[earlier] = row;
    if (bag.routing.weighted) cursor.weights[earlier] = bits_as<std::uint32_t>(weight_of(bag, j));
  });
}

template <class T>
void collect_weight_gradients(Stream stream, Routing routing, int lookup, const float* id_gradients,
                              Matrix gradient) {
  for_each(
      stream, "collect_weight_gradients", routing.samples, KOKKOS_LAMBDA(std::int64_t b) {
        const RoutedBag bag(routing, lookup, b);
        bag.walk([&](std::int64_t j, int route, std::uint32_t, std::uint32_t earlier) {
          T& sum = Cells<T>(gradient)(b, weight_column(gradient, j));
          sum = sum + id_gradients[bag.before(route).ids() + bag.ahead(route).ids() + earlier];
        });
      });
}

}  // namespace kernels

void write_messages(Stream stream, const Routing& routing, std::uint32_t* messages) {
  const std::int64_t samples = routing.samples;
  const std::int64_t bags = routing.lookup_count * samples;
  for_each(
      stream, "count_ids", bags, KOKKOS_LAMBDA(std::int64_t i) {
        kernels::count_ids({routing, static_cast<int>(i / samples), i % samples});
      });
  prefix_sum(
      stream, "place_bags", routing.route_count * samples, &routing.positions->word,
      KOKKOS_LAMBDA(std::int64_t i) {
        return std::uint64_t{routing.counts[i] > 0} << 32 |
               (routing.counts[i] & ~kernels::sent_anyway);
      });
  for_each(
      stream, "write_messages", bags, KOKKOS_LAMBDA(std::int64_t i) {
        kernels::write_bag({routing, static_cast<int>(i / samples), i % samples}, messages);
      });
}

void write_splits(Stream stream, const Routing& routing, const int* first_routes, int ranks,
                  SplitsHeader header, std::uint64_t* splits) {
  for_each(
      stream, "write_splits", ranks, KOKKOS_LAMBDA(std::int64_t rank) {
        std::uint64_t* word = splits + 2 * rank + first_routes[rank];
        *word++ = header.samples;
        *word++ = bits_as<std::uint64_t>(header.weight);
        for (int route = first_routes[rank]; route < first_routes[rank + 1]; ++route) {
          *word++ = routing.positions[(route + 1) * routing.samples].word -
                    routing.positions[route * routing.samples].word;
        }
      });
}

void collect_weight_gradients(Stream stream, const Routing& routing, int lookup,
                              const float* id_gradients, const Matrix& gradient) {
  with_element(gradient.precision, [&]<class T>(T) {
    kernels::collect_weight_gradients<T>(stream, routing, lookup, id_gradients, gradient);
  });
}

}  // namespace sparsedist
