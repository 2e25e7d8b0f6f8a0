#pragma once

#include <vector>

#include "io/data/load/sample_reader.hpp"
#include "io/data/load/shuffle.hpp"

namespace sparsedist {

/// The shuffled windows of the streams that feed one rank: each one's current window and its next.
class StreamWindows {
 public:
  using Range = Shuffle::Range;

  /// The set must outlast this. Memory is reserved for the `feeding` streams.
  StreamWindows(const SampleSet& set, std::uint64_t seed, std::vector<int> feeding);

  /// Appends the samples at these positions of a stream.
  void take(std::int64_t epoch, int stream, Range positions, Samples& samples);

  /// Reads about this many samples of the windows that will be needed soonest. A rank's streams
  /// run out together, and at other steps than the other ranks'. If it read only then, each rank
  /// in turn would hold up all the others.
  void read_ahead(std::int64_t samples);

 private:
  struct Window {
    bool holds(std::int64_t wanted_epoch, std::int64_t position) const {
      return epoch == wanted_epoch && positions.contains(position);
    }

    Samples samples;
    std::int64_t epoch = -1;
    Range positions;
  };
  struct Stream {
    Window current, next;
  };

  void load(Window& window, int stream, std::int64_t position);
  bool awaits_next(int stream) const;

  const SampleSet& set_;
  Shuffle shuffle_;
  SampleReader reader_;
  std::vector<int> feeding_;
  std::vector<Stream> streams_;
  std::int64_t epoch_ = 0;
  std::int64_t allowance_ = 0;  ///< negative after a window that was larger than what was left
  Array<std::int64_t> rows_;
  Array<std::int32_t> places_;
};

}  // namespace sparsedist
