// Between the routes' vectors and the lookups' values, in both directions.

#include "lib/kernels/launch.hpp"
#include "lib/kernels/routed_bag.hpp"

namespace sparsedist {
namespace kernels {

template <class T>
KOKKOS_INLINE_FUNCTION T* vector_of(const RoutedBag& bag, const Pooled& pooled, int route) {
  return on_device(static_cast<T*>(pooled.routes[route].data)) +
         bag.ahead(route).bags() * (pooled.routes[route].columns / numbers_in<T>);
}

/// The columns of a sample's value that a route carries.
template <class T>
KOKKOS_INLINE_FUNCTION T* part_of(const Matrix& value, std::int64_t sample,
                                  const RouteVectors& route) {
  return on_device(Cells<T>(value).row(sample)) + route.first_column / numbers_in<T>;
}

KOKKOS_INLINE_FUNCTION float pooling_scale(const RoutedBag& bag, const LookupValue& value) {
  const std::int64_t length = value.is_mean ? bag.counted_length() : 0;
  return length > 0 ? 1.F / static_cast<float>(length) : 1.F;
}

template <class T>
struct Combine {
  using Element = T;
  Routing routing;
  Pooled pooled;

  static constexpr bool is_homeward = true;

  template <class RowLanes>
  KOKKOS_FUNCTION void operator()(const RowLanes& lanes, std::int64_t sample, int lookup) const {
    const RoutedBag bag(routing, lookup, sample);
    const LookupValue& value = pooled.values[lookup];
    const float scale = pooling_scale(bag, value);
    const int parts = bag.lookup.shards_per_block;
    // A lane keeps the same columns from block to block, so the lanes need no barrier.
    for (int part = 0; part < parts; ++part) {
      const RouteVectors& shape = pooled.routes[bag.lookup.routes[part]];
      T* out = part_of<T>(value.matrix, sample, shape);
      const int cells = shape.columns / numbers_in<T>;
      bool is_first = true;
      for (int shard = part; shard < bag.shards(); shard += parts) {
        const int route = bag.lookup.routes[shard];
        if (!bag.uses(route) || !pooled.routes[route].data) continue;
        const T* in = vector_of<T>(bag, pooled, route);
        if (is_first) {
          lanes.each(cells, [&](int c) { out[c] = in[c] * scale; });
        } else {
          lanes.each(cells, [&](int c) { out[c] = out[c] + in[c] * scale; });
        }
        is_first = false;
      }
      if (is_first) lanes.each(cells, [&](int c) { out[c] = 0.F; });
    }
  }
};

template <class T>
struct Spread {
  using Element = T;
  Routing routing;
  Pooled pooled;

  static constexpr bool is_homeward = false;

  template <class RowLanes>
  KOKKOS_FUNCTION void operator()(const RowLanes& lanes, std::int64_t sample, int lookup) const {
    const RoutedBag bag(routing, lookup, sample);
    const LookupValue& gradient = pooled.values[lookup];
    const float scale = pooling_scale(bag, gradient);
    for (int shard = 0; shard < bag.shards(); ++shard) {
      const int route = bag.lookup.routes[shard];
      if (!bag.uses(route) || !pooled.routes[route].data) continue;
      const RouteVectors& shape = pooled.routes[route];
      T* out = vector_of<T>(bag, pooled, route);
      const int cells = shape.columns / numbers_in<T>;
      if (gradient.matrix.data) {
        const T* in = part_of<T>(gradient.matrix, sample, shape);
        lanes.each(cells, [&](int c) { out[c] = in[c] * scale; });
      } else {
        lanes.each(cells, [&](int c) { out[c] = 0.F; });
      }
    }
  }
};

template <class Body>
struct EachBag {
  Body body;
  KOKKOS_FUNCTION void operator()(const Lanes& lanes, std::int64_t i) const {
    body(lanes, i / body.routing.lookup_count, static_cast<int>(i % body.routing.lookup_count));
  }
};

/// The common case: if one route carries all of these bags' vectors and none needs scaling, they
/// are copied without looking at each bag.
template <class Body, class T = typename Body::Element>
bool try_plain_copy(const Body& body, int lookup, std::int64_t begin, std::int64_t end) {
  const RoutedBag first(body.routing, lookup, begin);
  const LookupValue value = body.pooled.values[lookup];
  const int route = first.lookup.routes[0];
  const RouteVectors vectors = body.pooled.routes[route];
  if (first.shards() > 1 || value.is_mean || !value.matrix.data || !vectors.data ||
      first.carried(route, end).bags() - first.ahead(route).bags() < end - begin) {
    return false;
  }
  T* vector = vector_of<T>(first, body.pooled, route);
  for (std::int64_t b = begin; b < end; ++b, vector += vectors.columns) {
    T* row = Cells<T>(value.matrix).row(b);
    cpu::copy_row(Body::is_homeward ? row : vector, Body::is_homeward ? vector : row,
                  vectors.columns);
  }
  return true;
}

template <class Body>
void for_each_bag(Stream stream, const char* name, const Body& body) {
  const std::int64_t samples = body.routing.samples;
  const int lookups = body.routing.lookup_count;
  if constexpr (space_is_host) {
    if (kernel_set() != KernelSet::portable) {
      // A few samples at a time, so that both sides are read and written in long runs.
      constexpr std::int64_t block = 16;
      return for_each(stream, name, (samples + block - 1) / block, [&](std::int64_t i) {
        cpu::vectorized([&](auto) {
          const Body local = body;
          const std::int64_t end = lesser(samples, (i + 1) * block);
          for (int lookup = 0; lookup < lookups; ++lookup) {
            if (try_plain_copy(local, lookup, i * block, end)) continue;
            for (std::int64_t b = i * block; b < end; ++b) local(cpu::SimdLanes{}, b, lookup);
          }
        });
      });
    }
  }
  const int cells = body.pooled.shapes.widest() / numbers_in<typename Body::Element>;
  for_each_row(stream, name, samples * lookups, cells, EachBag<Body>{body});
}

}  // namespace kernels

void combine_vectors(Stream stream, const Routing& routing, const Pooled& pooled) {
  with_cell(pooled.precision, pooled.shapes, [&]<class T>(T) {
    kernels::for_each_bag(stream, "combine_vectors", kernels::Combine<T>{routing, pooled});
  });
}

void spread_gradients(Stream stream, const Routing& routing, const Pooled& pooled) {
  with_cell(pooled.precision, pooled.shapes, [&]<class T>(T) {
    kernels::for_each_bag(stream, "spread_gradients", kernels::Spread<T>{routing, pooled});
  });
}

}  // namespace sparsedist
