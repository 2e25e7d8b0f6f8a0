#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <vector>

#include "lib/executor/recorder.hpp"
#include "lib/executor/task.hpp"
#include "mpi/world.hpp"

namespace sparsedist {

/// Runs tasks so that the result is that of running them one by one as submitted.
///
/// A lane is a queue of deferred tasks, and on a GPU also a stream. A task is issued once those
/// that it must follow have been; on a GPU, events then make its stream wait for theirs. So on a
/// CPU an unfinished exchange holds up only what needs it, and on a GPU the host runs ahead.
class Executor {
 public:
  using Ticket = std::int64_t;

  /// `capacity` is the most tasks in flight; submitting more first finishes the oldest.
  Executor(World& world, Recorder& recorder, int lanes, int resource_copies, int capacity);

  /// The task must outlast its run.
  Ticket submit(const Task& task, std::int64_t step);
  /// Runs tasks, later ones too, until every one up to the ticket is complete on the device.
  void run_through(Ticket ticket);
  /// Only after this are all ranks at the same point, and may their hosts talk.
  void run_all();
  bool is_idle() const { return retired_ == submitted_; }
  /// Gives up after an error. True if a transport may still write to the tasks' memory.
  bool abandon();

  /// Tests set this to hold back tasks that are ready, which must change no result.
  std::function<bool(const Task&)> delay;

 private:
  static constexpr Ticket none = -1;

  enum class State { queued, started, issued, complete };

  struct Job {
    const Task* task = nullptr;
    std::int64_t step = 0;
    State state = State::complete;
    std::vector<Ticket> follows;  ///< the last one on each lane, since lanes keep their order
    Ticket previous_exchange = none;
    Event begin, end;
  };

  struct Accesses {
    Ticket write = none;
    std::vector<Ticket> reads;  ///< since then, on each lane
  };

  Job& job(Ticket ticket) { return jobs_[ticket % jobs_.size()]; }
  bool has_reached(Ticket ticket, State state) {
    return ticket < retired_ || job(ticket).state >= state;
  }
  void follow(Job& later, Ticket earlier);
  bool is_ready(const Job& queued);

  /// Does one thing that can be done now. False if there is none.
  bool advance();
  void start(Job& ready);
  void mark_issued(Job& started);
  bool settle();
  /// When the earliest task that is not complete began.
  double oldest_running();

  World& world_;
  Recorder& recorder_;
  std::deque<OwnedStream> streams_;
  std::vector<Job> jobs_;  ///< a ring
  std::vector<Accesses> accesses_;
  std::vector<Ticket> last_on_lane_;
  std::vector<bool> is_lane_busy_;  ///< within one pass over the jobs
  std::optional<World::Exchanging> exchanging_;
  Ticket last_exchange_ = none;
  Ticket submitted_ = 0;
  Ticket retired_ = 0;  ///< all earlier ones are complete
};

}  // namespace sparsedist
