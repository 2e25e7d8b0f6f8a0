#pragma once

// Counter-based randomness for holdouts, shuffles and synthetic data. A resumed run must see the
// batches that the first one would have, so these functions never change.

#include <bit>
#include <cstdint>
#include <string_view>

namespace sparsedist {

constexpr std::uint64_t golden_gamma = 0x9e3779b97f4a7c15;

/// SplitMix64's finaliser.
constexpr std::uint64_t scramble(std::uint64_t x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

/// The `counter`th value of the sequence that `key` names. It may serve as another key.
constexpr std::uint64_t scramble(std::uint64_t key, std::uint64_t counter) {
  return scramble(key + (counter + 1) * golden_gamma);
}

constexpr std::uint64_t scramble_text(std::uint64_t key, std::string_view text) {
  for (const unsigned char c : text) key = scramble(key, c);
  return key;
}

/// Maps random bits to [0, bound).
constexpr std::int64_t scale_below(std::uint64_t bits, std::int64_t bound) {
  return static_cast<std::int64_t>((static_cast<__uint128_t>(bits) * bound) >> 64);
}

/// Element `index` of a random permutation of [0, size), in constant time and memory: a Feistel
/// network over the next power of four, applied until it lands in range.
constexpr std::int64_t permuted(std::uint64_t key, std::int64_t size, std::int64_t index) {
  constexpr int rounds = 6;
  const auto half_bits = (std::bit_width(static_cast<std::uint64_t>(size)) + 1) / 2;
  const std::uint64_t mask = (std::uint64_t{1} << half_bits) - 1;
  do {
    std::uint64_t high = index >> half_bits;
    std::uint64_t low = index & mask;
    for (int round = 0; round < rounds; ++round) {
      const std::uint64_t next = high ^ (scramble(key, low * rounds + round) & mask);
      high = low;
      low = next;
    }
    index = static_cast<std::int64_t>(high << half_bits | low);
  } while (index >= size);
  return index;
}

}  // namespace sparsedist
