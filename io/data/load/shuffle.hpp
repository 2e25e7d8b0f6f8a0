#pragma once

// The order of an epoch. The samples are cut into blocks, the blocks are permuted and dealt into a
// fixed number of streams, and each stream is shuffled within consecutive windows. A global batch
// takes the next few samples of every stream, one stream after the other. None of this depends on
// the ranks, and any part of it is found by arithmetic.

#include <cstdint>
#include <span>

namespace sparsedist {

class Shuffle {
 public:
  static constexpr int streams = 64;

  /// Positions [begin, end) of a stream, or samples of the set.
  struct Range {
    std::int64_t size() const { return end - begin; }
    bool contains(std::int64_t position) const { return position >= begin && position < end; }

    std::int64_t begin = 0;
    std::int64_t end = 0;
  };

  /// All streams' windows together fill a fixed amount of memory.
  Shuffle(std::int64_t samples, double bytes_per_sample, std::uint64_t seed);

  void set_epoch(std::int64_t epoch);
  std::int64_t window_size() const { return window_; }

  /// How many of an epoch's first `samples` come from a stream.
  static constexpr std::int64_t taken_from(int stream, std::int64_t samples) {
    return (samples + streams - 1 - stream) / streams;
  }

  /// The window that holds a stream's `position`.
  Range window_at(int stream, std::int64_t position) const;
  /// The consecutive samples that were dealt to the first of these positions and on.
  Range dealt_to(int stream, Range positions) const;
  /// Fills in where, within its window, each of the samples dealt there ends up.
  void shuffle_window(int stream, Range window, std::span<std::int32_t> places) const;

 private:
  std::int64_t samples_;
  std::int64_t block_;
  std::int64_t window_;
  std::uint64_t seed_;
  std::uint64_t key_ = 0;
};

}  // namespace sparsedist
