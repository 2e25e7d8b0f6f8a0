#pragma once

#include "lib/kernels/launch.hpp"
#include "lib/kernels/tables.hpp"

namespace sparsedist {

// For a word that other threads may write meanwhile, in no order that matters.
KOKKOS_INLINE_FUNCTION std::uint32_t load_relaxed(const std::uint32_t& word) {
#ifdef __CUDA_ARCH__
  return *static_cast<const volatile std::uint32_t*>(&word);
#else
  return __atomic_load_n(&word, __ATOMIC_RELAXED);
#endif
}

/// Of many threads that store one value there, a GPU's spare each other the traffic. A CPU's would
/// guess that branch badly.
KOKKOS_INLINE_FUNCTION void store_relaxed(std::uint32_t& word, std::uint32_t value) {
#ifdef __CUDA_ARCH__
  if (load_relaxed(word) != value) *static_cast<volatile std::uint32_t*>(&word) = value;
#else
  __atomic_store_n(&word, value, __ATOMIC_RELAXED);
#endif
}

/// On a CPU, asks for the element that a later key of the route names.
template <class T>
KOKKOS_INLINE_FUNCTION void prefetch_for_later([[maybe_unused]] const T* array,
                                               [[maybe_unused]] const std::uint32_t* rows,
                                               [[maybe_unused]] std::int64_t j,
                                               [[maybe_unused]] std::int64_t count) {
#ifndef __CUDA_ARCH__
  constexpr int ahead = 96;
  if (j + ahead < count) __builtin_prefetch(array + rows[j + ahead]);
#endif
}

template <class View, class Body>
struct EachKey {
  /// A CPU's thread takes many keys, so that it seldom has to search for their route.
  static constexpr std::int64_t run = space_is_host ? 512 : 1;

  Keys keys;
  Body body;

  KOKKOS_FUNCTION void operator()(std::int64_t index) const {
    const std::int64_t last = lesser(keys.count, (index + 1) * run);
    for (std::int64_t i = index * run; i < last;) {
      const RouteKeys route = last_starting_by(keys.routes, keys.route_count, &RouteKeys::first, i);
      // On a CPU a copy, which no store can alias.
      const std::conditional_t<space_is_host, View, const View&> view =
          *on_device(static_cast<const View*>(route.index));
      for (; i < lesser(last, route.first + route.count); ++i) body(view, route, i - route.first);
    }
  }
};

/// body(its route's index, its route, its place there) for every key.
template <class View, class Body>
void for_each_key(Stream stream, const char* name, const Keys& keys, const Body& body) {
  for_each(stream, name, divide_up(keys.count, EachKey<View, Body>::run),
           EachKey<View, Body>{keys, body});
}

}  // namespace sparsedist
