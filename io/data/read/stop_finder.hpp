#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

namespace sparsedist {

/// Visits each line break and each occurrence of one other character in turn. It marks a block's
/// stops all at once, so the text must end in a line break and a block of padding.
class StopFinder {
 public:
  static constexpr int block_bytes = 64;

  StopFinder(const char* text, char stop) : stop_(stop) { mark(text); }

  const char* next() {
    while (ahead_ == 0) mark(block_ + block_bytes);
    const char* found = block_ + std::countr_zero(ahead_);
    ahead_ &= ahead_ - 1;
    return found;
  }

  /// Goes on from `text`, forward or back.
  void move_to(const char* text) {
    if (text < block_ || text - block_ >= block_bytes) return mark(text);
    ahead_ = marks_ & ~std::uint64_t{0} << (text - block_);
  }

 private:
  using Chars = char __attribute__((vector_size(16)));
  static_assert(std::endian::native == std::endian::little);

  /// A bit for each byte of all ones.
  static std::uint64_t to_bits(Chars bytes) {
#ifdef __SSE2__
    return __builtin_ia32_pmovmskb128(bytes);
#else
    const auto of_half = [](std::uint64_t half) {
      return (half & 0x8040201008040201) * 0x0101010101010101 >> 56;
    };
    const auto [low, high] = std::bit_cast<std::array<std::uint64_t, 2> >(bytes);
    return of_half(low) | of_half(high) << 8;
#endif
  }

  void mark(const char* block) {
    block_ = block;
    marks_ = 0;
#pragma GCC unroll 4
    for (int at = 0; at < block_bytes; at += sizeof(Chars)) {
      Chars chars;
      std::memcpy(&chars, block + at, sizeof chars);
      const auto hits = (chars == stop_) | (chars == '\n') | (chars == '\r');
      marks_ |= to_bits(std::bit_cast<Chars>(hits)) << at;
    }
    ahead_ = marks_;
  }

  const char* block_ = nullptr;
  std::uint64_t marks_ = 0;  ///< a bit for each stop in the block
  std::uint64_t ahead_ = 0;  ///< those not yet visited
  char stop_;
};

}  // namespace sparsedist
