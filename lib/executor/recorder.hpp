#pragma once

#include <array>
#include <vector>

#include "lib/executor/task.hpp"
#include "lib/executor/timeline.hpp"
#include "mpi/world.hpp"

namespace sparsedist {

/// Turns the events around each task into a Timeline.
class Recorder {
 public:
  Recorder(World& world, Timeline& timeline, bool keeps_spans);

  void record(const Task& task, std::int64_t step, const Event& begin, const Event& end);
  /// The time of an event that has been reached.
  double time_of(const Event& event) const {
    return anchor_time_ + event.seconds_since(anchors_[anchor_]);
  }
  /// Charges each stretch without work to a wait. No task that began before `horizon` may be
  /// unrecorded.
  void account(double horizon);

 private:
  const TaskSpan* holding_up(double moment) const;
  void move_anchor();

  Timeline& timeline_;
  bool keeps_spans_;
  std::vector<TaskSpan> pending_;
  double accounted_until_ = 0;

  // A GPU gives the time between events as a float, so times are taken from a recent anchor.
  OwnedStream anchor_stream_;
  std::array<Event, 2> anchors_;
  int anchor_ = 0;
  double anchor_time_ = 0;
  bool has_next_anchor_ = false;
};

}  // namespace sparsedist
