#pragma once

#include <array>
#include <deque>
#include <vector>

#include "io/data/load/reading_team.hpp"
#include "io/data/load/shuffle.hpp"

namespace sparsedist {

/// The shuffled windows of the streams that feed one rank: each one's current window and its next.
/// A step first says what it takes, and then has all the windows that it lacks read at once.
class StreamWindows {
 public:
  using Range = Shuffle::Range;

  /// The set must outlast this. Only the `feeding` streams are read ahead.
  StreamWindows(const SampleSet& set, std::uint64_t seed, std::vector<int> feeding);

  /// Ends the life of the last step's pieces.
  void begin_step(std::int64_t epoch);
  /// Appends the pieces that will hold these positions of a stream.
  void take(int stream, Range positions, std::vector<WindowPiece>& pieces);

  /// Asks for about this many samples of the windows that will be needed soonest. A rank's streams
  /// run out together, and at other steps than the other ranks'. If it read only then, each rank
  /// in turn would hold up all the others.
  void look_ahead(std::int64_t samples);

  void read(ReadingTeam& team);

 private:
  struct Slot {
    bool holds(std::int64_t wanted_epoch, std::int64_t position) const {
      return epoch == wanted_epoch && positions.contains(position);
    }

    Window* window = nullptr;
    int stream = 0;
    std::int64_t epoch = -1;
    Range positions;
  };
  struct Stream {
    Slot current, next;
  };

  void ask_for(Slot& slot, int stream, std::int64_t position);
  void vacate(Slot& slot);
  bool awaits_next(int stream) const;
  void load(const Slot& slot, ReadingTeam::Member& member) const;

  const SampleSet& set_;
  Shuffle shuffle_;
  std::vector<int> feeding_;
  std::array<Stream, Shuffle::streams> streams_;
  std::int64_t epoch_ = 0;
  std::int64_t allowance_ = 0;  ///< negative after a window that was larger than what was left

  std::deque<Window> windows_;
  std::vector<Window*> free_;
  std::vector<Window*> vacated_;  ///< in this step, whose pieces may still lie there
  std::vector<Slot> unread_;
};

}  // namespace sparsedist
