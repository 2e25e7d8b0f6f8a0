#pragma once

// Two kinds of arithmetic for small products. A *word* is what one lane multiplies at a time: a
// float, or a pair of bf16. Either lies in memory as a float.

#include <type_traits>

#include "lib/kernels/cpu/bf16_pairs.hpp"

namespace sparsedist::cpu {

template <int Lanes>
struct FloatWords {
  static constexpr int lanes = Lanes, numbers = 1;
  using Number = float;

  static void add(Floats<lanes>& sums, const Floats<lanes>& a, const Floats<lanes>& b) {
    sums += a * b;
  }
  static void add(Floats<lanes>& sums, const Floats<lanes>& words, const float* factor) {
    sums += *factor * words;
  }
  /// Words that lie along a row.
  template <class T>
  static void copy_along(float* words, const T* row, int width) {
    convert<lanes>(words, row, width);
  }
  /// Words that lie down the columns, from a row of a matrix that has `rows_left` from there on.
  template <class T>
  static void copy_across(float* words, const T* row, int width, int /*rows_left*/) {
    convert<lanes>(words, row, width);
  }
  /// Stores or adds the first `count` sums.
  template <class T>
  static void put(T* to, const Floats<lanes>& sums, int count, bool accumulate) {
    if (count < lanes) {
      float all[lanes];
      store<lanes>(all, sums);
      SPARSEDIST_KEEP_LOOP
      for (int c = 0; c < count; ++c) to[c] = accumulate ? to[c] + all[c] : all[c];
      return;
    }
    if (!accumulate) return store<lanes>(to, sums);
    Floats<lanes> old;
    load<lanes>(old, to);
    store<lanes>(to, old + sums);
  }
};

#ifdef __x86_64__
struct PairWords {
  static constexpr int lanes = pair_lanes, numbers = 2;
  using Number = Bf16;

  static void add(Pairs& sums, const Pairs& a, const Pairs& b) { add_pair_dots(sums, a, b); }
  static void add(Pairs& sums, const Pairs& words, const float* factor) {
    add_pair_dots(sums, words, factor);
  }
  static void copy_along(float* words, const Bf16* row, int width) {
    for (int c = 0; c < width; c += 2 * lanes)
      load_pairs(*registers_at<lanes>(words + c / 2), row + c, width - c);
  }
  static void copy_across(float* words, const Bf16* row, int width, int rows_left) {
    int c = 0;
    for (; c + lanes <= width && rows_left > 1; c += lanes)  // with no masks to compute
      load_pairs(*registers_at<lanes>(words + c), row + c, lanes, row + width + c, lanes);
    for (; c < width; c += lanes) {
      load_pairs(*registers_at<lanes>(words + c), row + c, width - c, row + width + c,
                 rows_left > 1 ? width - c : 0);
    }
  }
  static void put(Bf16* to, const Pairs& sums, int count, bool accumulate) {
    Pairs old = {};
    if (accumulate) load_some(old, to, count);
    store_some(to, old + sums, count);
  }
};
#endif

/// Like `vectorized`: calls f(Words{}, T{}) with the fastest arithmetic for numbers of type T.
template <class F>
void with_words(Precision precision, const F& f) {
  with_element(precision, [&]<class T>(T) {
#ifdef __x86_64__
    if constexpr (std::is_same_v<T, Bf16>) {
      if (kernel_set() == KernelSet::avx512_bf16)
        return with_bf16_pairs([&] { f(PairWords{}, T{}); });
    }
#endif
    vectorized([&](auto lanes) { f(FloatWords<lanes()>{}, T{}); });
  });
}

}  // namespace sparsedist::cpu
