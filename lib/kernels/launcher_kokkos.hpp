#pragma once

// What launch.hpp needs of a back end, through Kokkos. The tests have a double of this file.

#include <Kokkos_Core.hpp>
#include <cstdint>
#include <string>

#ifdef __CUDA_ARCH__
#include <mma.h>
#define SPARSEDIST_TENSOR_CORES
#endif

#include "lib/kernels/element.hpp"
#include "lib/kernels/limits.hpp"
#include "mpi/device.hpp"

namespace sparsedist {

using Space = Kokkos::DefaultExecutionSpace;
inline constexpr bool space_is_host = std::is_same_v<Space, Kokkos::DefaultHostExecutionSpace>;

/// The instance that launches into the stream.
const Space& space_of(Stream stream);

/// Kokkos takes a label as a string, so each kernel keeps its own and a launch allocates nothing.
template <class Body>
const std::string& label_of(const char* name) {
  static const std::string label = std::string("sparsedist::") + name;
  return label;
}

/// Without this hint a large body goes through constant memory, for which the host waits, and
/// which no graph can record.
using AsArgument = Kokkos::Experimental::WorkItemProperty::HintLightWeight_t;
using Range = Kokkos::RangePolicy<Space, Kokkos::IndexType<std::int64_t>, AsArgument>;
using Teams = Kokkos::TeamPolicy<Space, AsArgument>;

template <class Body>
void launch_range(Stream stream, const char* name, std::int64_t begin, std::int64_t end,
                  const Body& body) {
  static_assert(sizeof(Body) < 3 << 10, "a kernel's arguments must fit in 4 kB");
  Kokkos::parallel_for(label_of<Body>(name), Range(space_of(stream), begin, end), body);
}

/// The vector lanes that share a row: up to a warp on a GPU, one on a CPU. In `each` and `sum`, a
/// lane takes every count()-th index, always from the same first one.
class Lanes {
 public:
  KOKKOS_FUNCTION Lanes(const Teams::member_type& member, int count, void* shared)
      : member_(member), count_(count), shared_(shared) {}

  KOKKOS_FUNCTION int count() const { return count_; }

  template <class F>
  KOKKOS_FUNCTION void each(int count, const F& f) const {
    Kokkos::parallel_for(Kokkos::ThreadVectorRange(member_, count), f);
  }

  /// Every lane gets the sum of f(i).
  template <class F>
  KOKKOS_FUNCTION float sum(int count, const F& f) const {
    float total = 0;
    Kokkos::parallel_reduce(
        Kokkos::ThreadVectorRange(member_, count), [&](int i, float& part) { part += f(i); },
        total);
    return total;
  }

  template <class F>
  KOKKOS_FUNCTION float largest(int count, const F& f) const {
    float top = 0;
    const auto raise = [&](int i, float& part) { part = fmaxf(part, f(i)); };
    Kokkos::parallel_reduce(Kokkos::ThreadVectorRange(member_, count), raise,
                            Kokkos::Max<float>(top));
    return top;
  }

  /// One lane calls f, and every lane gets its value.
  template <class F>
  KOKKOS_FUNCTION float once(const F& f) const {
    float value = 0;
    Kokkos::single(
        Kokkos::PerThread(member_), [&](float& result) { result = f(); }, value);
    return value;
  }

  /// The row's own fast memory, aligned to 32 bytes, if its launch asked for any.
  KOKKOS_FUNCTION std::byte* shared() const {
#ifdef __CUDA_ARCH__
    // The round trip tells nvcc which memory this is, and lets it load whole tiles.
    return static_cast<std::byte*>(__cvta_shared_to_generic(__cvta_generic_to_shared(shared_)));
#else
    return static_cast<std::byte*>(shared_);
#endif
  }

  /// Lets each lane see what the others wrote there. Such a launch gives a row a whole warp.
  KOKKOS_FUNCTION void sync() const {
#ifdef __CUDA_ARCH__
    __syncwarp();
#endif
  }

 private:
  const Teams::member_type& member_;
  int count_;
  void* shared_;
};

/// A team takes a row for each of its threads, and strides on until none is left.
template <class Body>
struct EachRow {
  static constexpr int alignment = 32;

  Body body;
  std::int64_t rows;
  int lanes;
  int shared_bytes;  ///< of a row

  KOKKOS_FUNCTION void operator()(const Teams::member_type& member) const {
    const int team = member.team_size();
    std::byte* shared = nullptr;
    if (shared_bytes > 0) {
      shared =
          static_cast<std::byte*>(member.team_shmem().get_shmem(team * shared_bytes + alignment));
      shared += -reinterpret_cast<std::uintptr_t>(shared) % alignment;
      shared += member.team_rank() * shared_bytes;
    }
    const Lanes own(member, lanes, shared);
    const std::int64_t stride = std::int64_t{member.league_size()} * team;
    for (std::int64_t r = member.league_rank() * team + member.team_rank(); r < rows; r += stride) {
      body(own, r);
      if (shared_bytes > 0) own.sync();
    }
  }
};

/// `lanes` is a power of two, up to a warp.
template <class Body>
void launch_rows(Stream stream, const char* name, std::int64_t rows, int lanes, int shared_bytes,
                 const Body& body) {
  constexpr int block_threads = 128;
  constexpr int block_bytes = 46 << 10;  // of the 48 kB that need no special request
  constexpr int alignment = EachRow<Body>::alignment;
  shared_bytes = round_up(shared_bytes, alignment);
  int team = space_is_host ? 1 : block_threads / lanes;
  if (shared_bytes > 0) team = lesser(team, block_bytes / shared_bytes);
  if (space_is_host) lanes = 1;

  Teams policy(space_of(stream), lesser(divide_up(rows, team), kernel_limits.most_teams), team,
               lanes);
  if (shared_bytes > 0)  // Kokkos may use up some of it on an alignment of its own
    policy.set_scratch_size(0, Kokkos::PerTeam(team * shared_bytes + 2 * alignment));
  Kokkos::parallel_for(label_of<Body>(name), policy,
                       EachRow<Body>{body, rows, lanes, shared_bytes});
}

template <class Term>
void scan_on_host(const char* name, std::int64_t count, std::uint64_t* sums, const Term& term) {
  Kokkos::parallel_scan(label_of<Term>(name), Range(space_of({}), 0, count + 1),
                        [=](std::int64_t i, std::uint64_t& sum, bool is_final) {
                          if (is_final) sums[i] = sum;
                          if (i < count) sum += term(i);
                        });
}

template <class T>
KOKKOS_INLINE_FUNCTION void add_atomically(T& to, T amount) {
#ifdef __CUDA_ARCH__
  // For every other 64-bit integer, Kokkos makes a compare-and-swap loop.
  using Native = std::conditional_t<std::is_integral_v<T> && sizeof(T) == 8, unsigned long long, T>;
  atomicAdd(reinterpret_cast<Native*>(&to), static_cast<Native>(amount));
#else
  Kokkos::atomic_add(&to, amount);
#endif
}

/// Adds one to an unsigned counter, and returns what it was.
template <class T>
KOKKOS_INLINE_FUNCTION T take_turn(T& counter) {
#ifdef __CUDA_ARCH__
  using Native = std::conditional_t<sizeof(T) == 8, unsigned long long, T>;
  return atomicAdd(reinterpret_cast<Native*>(&counter), Native{1});
#else
  return Kokkos::atomic_fetch_add(&counter, T{1});
#endif
}

/// Stores `next` if the word is `expected`, and says whether it was.
KOKKOS_INLINE_FUNCTION bool replace_if(std::uint32_t& word, std::uint32_t expected,
                                       std::uint32_t next) {
#ifdef __CUDA_ARCH__
  return atomicCAS(&word, expected, next) == expected;
#else
  return Kokkos::atomic_compare_exchange(&word, expected, next) == expected;
#endif
}

}  // namespace sparsedist
