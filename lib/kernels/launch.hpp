#pragma once

// The ways to launch a portable kernel. Only kernels' sources include this, and with it Kokkos.

#include <Kokkos_Core.hpp>
#include <bit>
#include <cstdint>
#include <string>

#include "lib/kernels/cpu/vectorized.hpp"
#include "lib/kernels/matrix.hpp"
#include "mpi/device.hpp"

namespace sparsedist {

using Space = Kokkos::DefaultExecutionSpace;
using Range = Kokkos::RangePolicy<Space, Kokkos::IndexType<std::int64_t>>;
inline constexpr bool space_is_host = std::is_same_v<Space, Kokkos::DefaultHostExecutionSpace>;

/// The instance that launches into the stream.
const Space& space_of(Stream stream);

/// Kokkos takes a label as a string, so each kernel keeps its own and a launch allocates nothing.
template <class Body>
const std::string& label_of(const char* name) {
  static const std::string label = std::string("sparsedist::") + name;
  return label;
}

/// body(i) for i in [0, count).
template <class Body>
void for_each(Stream stream, const char* name, std::int64_t count, const Body& body) {
  if (count > 0)
    Kokkos::parallel_for(label_of<Body>(name), Range(space_of(stream), 0, count), body);
}

/// body(r, c) for every cell; cells must be independent. Neighbouring columns go to neighbouring
/// threads on a GPU, and to one vector on a CPU.
template <class Body>
struct EachCell {
  Body body;
  std::int64_t rows;
  int columns;

  static constexpr std::int64_t host_rows = 16;

  KOKKOS_FUNCTION void operator()(std::int64_t i) const {
    body(i / columns, static_cast<int>(i % columns));
  }

  void host_block(std::int64_t block) const {
    cpu::vectorized([&](auto) {
      const EachCell local = *this;  // so that no store can alias the captures
      const std::int64_t end = lesser(local.rows, (block + 1) * host_rows);
      for (std::int64_t r = block * host_rows; r < end; ++r) {
#pragma GCC ivdep
        for (int c = 0; c < local.columns; ++c) local.body(r, c);
      }
    });
  }
};

template <class Body>
void for_each_cell(Stream stream, const char* name, std::int64_t rows, int columns,
                   const Body& body) {
  const EachCell<Body> cells{body, rows, columns};
  if constexpr (space_is_host) {
    for_each(stream, name, (rows + cells.host_rows - 1) / cells.host_rows,
             [&](std::int64_t block) { cells.host_block(block); });
  } else {
    for_each(stream, name, rows * columns, cells);
  }
}

/// The vector lanes that share a row: up to a warp on a GPU, one on a CPU.
class Lanes {
 public:
  using Member = Kokkos::TeamPolicy<Space>::member_type;
  KOKKOS_FUNCTION explicit Lanes(const Member& member) : member_(member) {}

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

  /// One lane calls f, and every lane gets its value.
  template <class F>
  KOKKOS_FUNCTION float once(const F& f) const {
    float value = 0;
    Kokkos::single(
        Kokkos::PerThread(member_), [&](float& result) { result = f(); }, value);
    return value;
  }

 private:
  const Member& member_;
};

template <class Body>
struct EachRow {
  Body body;
  std::int64_t rows;

  KOKKOS_FUNCTION void operator()(const Lanes::Member& member) const {
    const std::int64_t r =
        std::int64_t{member.league_rank()} * member.team_size() + member.team_rank();
    if (r < rows) body(Lanes(member), r);
  }
};

/// body(lanes, r) for every row, as a team kernel with lanes enough for rows of `width`.
template <class Body>
void for_each_row(Stream stream, const char* name, std::int64_t rows, int width, const Body& body) {
  if (rows == 0) return;
  constexpr int warp = 32;
  constexpr int block = 128;
  const int lanes = space_is_host ? 1 : lesser<int>(warp, std::bit_ceil<unsigned>(width));
  const int team = space_is_host ? 1 : block / lanes;
  const Kokkos::TeamPolicy<Space> policy(space_of(stream), (rows + team - 1) / team, team, lanes);
  Kokkos::parallel_for(label_of<Body>(name), policy, EachRow<Body>{body, rows});
}

template <class T, class Term>
struct PrefixSum {
  using value_type = T;
  Term term;
  T* sums;
  std::int64_t count;

  KOKKOS_FUNCTION void operator()(std::int64_t i, T& sum, bool is_final) const {
    if (is_final) sums[i] = sum;
    if (i < count) sum += term(i);
  }
};

/// sums[i] = term(0) + ... + term(i - 1), for i in [0, count].
template <class T, class Term>
void prefix_sum(Stream stream, const char* name, std::int64_t count, T* sums, const Term& term) {
  Kokkos::parallel_scan(label_of<Term>(name), Range(space_of(stream), 0, count + 1),
                        PrefixSum<T, Term>{term, sums, count});
}

template <class Term>
struct Total {
  using value_type = double;
  Term term;

  KOKKOS_FUNCTION void operator()(std::int64_t i, double& sum) const { sum += term(i); }
};

/// *total = term(0) + ... + term(count - 1). The total is in device memory, so the host goes on.
template <class Term>
void sum_into(Stream stream, const char* name, std::int64_t count, double* total,
              const Term& term) {
  using Scalar = Kokkos::View<double, Space::memory_space, Kokkos::MemoryUnmanaged>;
  Kokkos::parallel_reduce(label_of<Term>(name), Range(space_of(stream), 0, count),
                          Total<Term>{term}, Scalar(total));
}

template <class T, class Value, bool Accumulate>
struct StoreCell {
  Cells<T> out;
  Value value;

  KOKKOS_FUNCTION void operator()(std::int64_t r, int c) const {
    out(r, c) = Accumulate ? out(r, c) + value(r, c) : value(r, c);
  }
};

/// Stores or adds value(r, c) in every cell of the target.
template <class T, class Value>
void store(Stream stream, const char* name, const Target& to, const Value& value) {
  const Cells<T> out(to);
  if (to.accumulate) {
    for_each_cell(stream, name, to.rows, to.columns, StoreCell<T, Value, true>{out, value});
  } else {
    for_each_cell(stream, name, to.rows, to.columns, StoreCell<T, Value, false>{out, value});
  }
}

}  // namespace sparsedist
