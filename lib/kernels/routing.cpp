#include "lib/kernels/routing.hpp"

#include "lib/kernels/cpu/plain_routes.hpp"
#include "lib/kernels/launch.hpp"
#include "lib/kernels/routed_bag.hpp"

namespace sparsedist {
namespace kernels {

/// The parts of a route's message, from this bag's place in each.
struct MessageCursor {
  std::uint32_t* end;
  std::uint32_t* rows;
  std::uint32_t* weights;
  std::uint32_t* high_words;

  KOKKOS_FUNCTION MessageCursor(const RoutedBag& bag, int route, std::uint32_t* messages) {
    std::uint32_t* message = messages + bag.before(route).message_words(bag.routing.words_an_id());
    const Tally all = bag.carried(route, bag.routing.samples);
    end = message + bag.ahead(route).bags();
    rows = message + all.bags() + bag.ahead(route).ids();
    weights = rows + all.ids();
    high_words = weights + bag.routing.weighted * all.ids();
  }

  KOKKOS_FUNCTION void write_key(std::int64_t place, std::uint64_t key) const {
    rows[place] = static_cast<std::uint32_t>(key);
    high_words[place] = key >> 32;
  }
};

KOKKOS_INLINE_FUNCTION int weight_column(const Matrix& weights, std::int64_t j) {
  return lesser<std::int64_t>(j, weights.columns - 1);
}

KOKKOS_INLINE_FUNCTION float weight_of(const RoutedBag& bag, std::int64_t j) {
  const Matrix& weights = bag.lookup.weights;
  const float own = bag.lookup.id_weights.of(bag.sample, j);
  return weights.columns == 0 ? own
                              : own * number_at(weights, bag.sample, weight_column(weights, j));
}

/// The common case: the whole bag goes one way, so no id needs looking at to count it.
KOKKOS_INLINE_FUNCTION bool stays_whole(const RoutedBag& bag) { return bag.shards() == 1; }

/// In a count: the bag travels even if it has no id.
constexpr std::uint32_t sent_anyway = 1U << 31;

KOKKOS_INLINE_FUNCTION void count_ids(const RoutedBag& bag) {
  const std::int64_t counted = bag.counted_length();
  if (const std::uint64_t dropped = bag.length() - counted)
    add_atomically(*on_device(bag.lookup.trained.dropped), dropped);
  if (stays_whole(bag)) {
    bag.count(bag.lookup.routes[0]) = counted;
  } else {
    bag.walk([](std::int64_t, int, std::uint32_t, std::uint32_t) {});
  }
  if (!bag.lookup.sends_empty_bags) return;
  for (int shard = 0; shard < bag.shards(); ++shard)
    bag.count(bag.lookup.routes[shard]) |= sent_anyway;
}

KOKKOS_INLINE_FUNCTION void write_whole_bag(const RoutedBag& bag, std::uint32_t* messages) {
  const int route = bag.lookup.routes[0];
  if (!bag.uses(route)) return;
  const MessageCursor cursor(bag, route, messages);
  const std::int64_t length = bag.length();
  *cursor.end = bag.carried(route, bag.sample + 1).ids();
  const Bags& bags = bag.lookup.bags;
  const auto write_rows = [&](const auto* all_ids) {
    const auto* ids = all_ids + bags.offsets[bag.sample];
    if (bag.routing.has_wide_keys) {
      for (std::int64_t j = 0; j < length; ++j) cursor.write_key(j, ids[j]);
      return;
    }
    if (!bag.lookup.trained.bits) {
      for (std::int64_t j = 0; j < length; ++j) cursor.rows[j] = bag.lookup.place_of(ids[j]);
      return;
    }
    for (std::int64_t j = 0, written = 0; j < length; ++j) {
      const std::uint64_t row = bag.lookup.place_of(ids[j]);
      if (bag.lookup.counts(row)) cursor.rows[written++] = row;
    }
  };
  bags.narrow_ids ? write_rows(bags.narrow_ids) : write_rows(bags.wide_ids);
  if (!bag.routing.weighted) return;
  for (std::int64_t j = 0, written = 0; j < length; ++j) {
    if (bag.lookup.trained.bits && !bag.lookup.counts(bag.lookup.place_of(bags.id(bag.sample, j))))
      continue;
    cursor.weights[written++] = bits_as<std::uint32_t>(weight_of(bag, j));
  }
}

KOKKOS_INLINE_FUNCTION void write_bag(const RoutedBag& bag, std::uint32_t* messages) {
  if (stays_whole(bag)) return write_whole_bag(bag, messages);
  for (int shard = 0; shard < bag.shards(); ++shard) {
    const int route = bag.lookup.routes[shard];
    if (!bag.uses(route)) continue;
    *MessageCursor(bag, route, messages).end = bag.carried(route, bag.sample + 1).ids();
  }
  bag.walk([&](std::int64_t j, int route, std::uint32_t row, std::uint32_t earlier) {
    const MessageCursor cursor(bag, route, messages);
    cursor.rows[earlier] = row;
    if (bag.routing.has_wide_keys) cursor.write_key(earlier, bag.lookup.bags.id(bag.sample, j));
    if (bag.routing.weighted) cursor.weights[earlier] = bits_as<std::uint32_t>(weight_of(bag, j));
  });
}

template <class Body>
struct EachRoutedBag {
  Routing routing;
  Body body;

  KOKKOS_FUNCTION void operator()(std::int64_t i) const {
    body(RoutedBag(routing, static_cast<int>(i / routing.samples), i % routing.samples));
  }
};

/// body(bag) for every bag, or plain(first bag, end) for a run of plain ones. A CPU's thread takes
/// whole samples, since lookups differ in cost.
template <class Body, class Plain>
void for_each_routed_bag(Stream stream, const char* name, const Routing& routing, const Body& body,
                         [[maybe_unused]] const Plain& plain) {
  if constexpr (space_is_host) {
    if (kernel_set() != KernelSet::portable) {
      constexpr std::int64_t block = 128;
      return for_each(stream, name, (routing.samples + block - 1) / block, [&](std::int64_t i) {
        const Routing local = routing;
        const std::int64_t end = lesser(local.samples, (i + 1) * block);
        for (int lookup = 0; lookup < local.lookup_count; ++lookup) {
          if (const RoutedBag first(local, lookup, i * block); cpu::is_plain(first)) {
            plain(first, end);
          } else {
            for (std::int64_t b = i * block; b < end; ++b) body(RoutedBag(local, lookup, b));
          }
        }
      });
    }
  }
  for_each(stream, name, routing.lookup_count * routing.samples,
           EachRoutedBag<Body>{routing, body});
}

template <class T>
void collect_weight_gradients(Stream stream, Routing routing, int lookup, const float* id_gradients,
                              Matrix gradient) {
  for_each(
      stream, "collect_weight_gradients", routing.samples, KOKKOS_LAMBDA(std::int64_t b) {
        const RoutedBag bag(routing, lookup, b);
        bag.walk([&](std::int64_t j, int route, std::uint32_t, std::uint32_t earlier) {
          T& sum = Cells<T>(gradient)(b, weight_column(gradient, j));
          sum = sum + bag.lookup.id_weights.of(b, j) *
                          id_gradients[bag.before(route).ids() + bag.ahead(route).ids() + earlier];
        });
      });
}

}  // namespace kernels

void write_messages(Stream stream, const Routing& routing, std::uint32_t* messages,
                    ScanWorkspace& workspace) {
  kernels::for_each_routed_bag(
      stream, "count_ids", routing,
      KOKKOS_LAMBDA(const kernels::RoutedBag& bag) { kernels::count_ids(bag); },
      cpu::count_plain_ids);
  prefix_sum(
      stream, "place_bags", routing.route_count * routing.samples, &routing.positions->word,
      workspace, KOKKOS_LAMBDA(std::int64_t i) {
        return std::uint64_t{routing.counts[i] > 0} << 32 |
               (routing.counts[i] & ~kernels::sent_anyway);
      });
  kernels::for_each_routed_bag(
      stream, "write_messages", routing,
      KOKKOS_LAMBDA(const kernels::RoutedBag& bag) { kernels::write_bag(bag, messages); },
      [=](const kernels::RoutedBag& first, std::int64_t end) {
        const kernels::MessageCursor cursor(first, first.lookup.routes[0], messages);
        cpu::write_plain_bags(first, end, cursor.end, cursor.rows);
      });
}

void write_splits(Stream stream, const Routing& routing, const int* first_routes, int ranks,
                  std::span<const std::uint64_t> header, std::uint64_t* splits) {
  const std::uint64_t* header_words = header.data();
  const auto count = static_cast<int>(header.size());
  for_each(
      stream, "write_splits", ranks, KOKKOS_LAMBDA(std::int64_t rank) {
        std::uint64_t* word = splits + count * rank + first_routes[rank];
        for (int i = 0; i < count; ++i) *word++ = header_words[i];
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
