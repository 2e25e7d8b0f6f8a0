#pragma once

// A kernel is written once for a cell type E: a number, or on a GPU a pack of neighbouring numbers
// that one instruction moves. Arithmetic on either is in fp32, and gives a Wide<E>.

#include <cstdint>
#include <type_traits>

#include "lib/kernels/element.hpp"

namespace sparsedist {

/// The most that a GPU's thread loads at once.
inline constexpr int pack_bytes = 16;

template <class T, int N>
class alignas(sizeof(T) * N < pack_bytes ? sizeof(T) * N : pack_bytes) Pack {
 public:
  Pack() = default;
  SPARSEDIST_INLINE Pack(float value) : Pack(of([=](int) { return value; })) {}
  template <class Other>
  SPARSEDIST_INLINE Pack(Pack<Other, N> other) : Pack(of([=](int i) { return other[i]; })) {}

  template <class Value>
  SPARSEDIST_INLINE static Pack of(const Value& value) {
    Pack pack;
    for (int w = 0; w < N / per_word; ++w) {
      if constexpr (per_word == 1) {
        pack.words_[w] = bits_as<std::uint32_t>(float{value(w)});
      } else {
        pack.words_[w] = bits_as<std::uint16_t>(T{value(2 * w)}) |
                         std::uint32_t{bits_as<std::uint16_t>(T{value(2 * w + 1)})} << 16;
      }
    }
    return pack;
  }

  SPARSEDIST_INLINE float operator[](int i) const {
    const std::uint32_t word = words_[i / per_word];
    return bits_as<float>(per_word == 1 ? word : i % 2 ? word & 0xffff0000 : word << 16);
  }

 private:
  static constexpr int per_word = sizeof(std::uint32_t) / sizeof(T);

  std::uint32_t words_[N / per_word];  // nvcc would not merge eight loads of 16 bits
};

template <class T, int N>
using Packed = std::conditional_t<N == 1, T, Pack<T, N>>;

template <class E>
inline constexpr int numbers_in = 1;
template <class T, int N>
inline constexpr int numbers_in<Pack<T, N>> = N;

template <class E>
using Wide = Packed<float, numbers_in<E>>;

template <class E>
SPARSEDIST_INLINE float number_of(const E& cell, [[maybe_unused]] int i) {
  if constexpr (numbers_in<E> == 1) {
    return cell;
  } else {
    return cell[i];
  }
}

/// The cell whose i-th number is value(i).
template <class E, class Value>
SPARSEDIST_INLINE Wide<E> generate(const Value& value) {
  if constexpr (numbers_in<E> == 1) {
    return value(0);
  } else {
    return Wide<E>::of(value);
  }
}

/// f, applied to the cells' numbers side by side. The cells are copies, so each is one load.
template <class F, class E, class... Others>
SPARSEDIST_INLINE Wide<E> numberwise(const F& f, E cell, Others... others) {
  return generate<E>([&](int i) { return f(number_of(cell, i), number_of(others, i)...); });
}

template <class T, int N, class Other>
SPARSEDIST_INLINE Pack<float, N> operator+(Pack<T, N> a, Other b) {
  return numberwise([](float x, float y) { return x + y; }, a, b);
}

template <class T, int N, class Other>
SPARSEDIST_INLINE Pack<float, N> operator*(Pack<T, N> a, Other b) {
  return numberwise([](float x, float y) { return x * y; }, a, b);
}

template <class E>
SPARSEDIST_INLINE float sum_of_numbers(E cell) {
  float sum = number_of(cell, 0);
  for (int i = 1; i < numbers_in<E>; ++i) sum += number_of(cell, i);
  return sum;
}

}  // namespace sparsedist
