#pragma once

#include <utility>

namespace sparsedist::cpu {

/// Unlike VectorOf it has its natural alignment, which a deduced reference assumes.
template <class T, int Lanes>
struct RegisterOf {
  using type [[gnu::vector_size(sizeof(T) * Lanes)]] = T;
};

/// Reduces a register, which it overwrites, in a tree of calls of merge(into, other).
template <int Lanes, int Left = Lanes, class Register, class Merge>
auto fold_lanes(Register& values, const Merge& merge) {
  if constexpr (Left == 1) {
    return values[0];
  } else {
    [&]<int... Lane>(std::integer_sequence<int, Lane...>) {
      merge(values, __builtin_shufflevector(values, values, (Lane ^ Left / 2)...));
    }(std::make_integer_sequence<int, Lanes>());
    return fold_lanes<Lanes, Left / 2>(values, merge);
  }
}

}  // namespace sparsedist::cpu
