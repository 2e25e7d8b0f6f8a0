#include "lib/executor/executor.hpp"

#include <algorithm>
#include <cmath>

namespace sparsedist {

Executor::Executor(World& world, Recorder& recorder, int lanes, int resource_copies, int capacity)
    : world_(world),
      recorder_(recorder),
      streams_(lanes),
      jobs_(capacity),
      accesses_(resource_copies, {none, std::vector(lanes, none)}),
      last_on_lane_(lanes, none),
      is_lane_busy_(lanes) {
  for (Job& slot : jobs_) slot.follows.resize(lanes);
}

void Executor::follow(Job& later, Ticket earlier) {
  if (earlier < retired_) return;
  Ticket& last = later.follows[job(earlier).task->lane];
  last = std::max(last, earlier);
}

Executor::Ticket Executor::submit(const Task& task, std::int64_t step) {
  if (!exchanging_) exchanging_.emplace(world_);
  if (submitted_ - retired_ == std::ssize(jobs_)) run_through(retired_);
  const Ticket ticket = submitted_++;
  Job& added = job(ticket);
  added.task = &task;
  added.step = step;
  added.state = State::queued;
  added.previous_exchange =
      task.kind == Task::Kind::exchange ? std::exchange(last_exchange_, ticket) : none;

  std::ranges::fill(added.follows, none);
  follow(added, std::exchange(last_on_lane_[task.lane], ticket));
  for (const Resource resource : task.reads)
    follow(added, accesses_[resource.copy_for(step)].write);
  for (const Resource resource : task.writes) {
    Accesses& accesses = accesses_[resource.copy_for(step)];
    follow(added, std::exchange(accesses.write, ticket));
    for (Ticket& read : accesses.reads) follow(added, std::exchange(read, none));
  }
  for (const Resource resource : task.reads)
    accesses_[resource.copy_for(step)].reads[task.lane] = ticket;
  return ticket;
}

void Executor::run_through(Ticket ticket) {
  while (retired_ <= ticket) {
    world_.poll();
    if (!advance()) world_.wait([&] { return advance(); });
  }
  recorder_.account(oldest_running());
}

void Executor::run_all() {
  run_through(submitted_ - 1);
  exchanging_.reset();
}

bool Executor::abandon() {
  exchanging_.reset();
  return std::ranges::any_of(jobs_, [](const Job& open) {
    return open.state == State::started && open.task->kind == Task::Kind::exchange;
  });
}

double Executor::oldest_running() {
  double oldest = INFINITY;
  is_lane_busy_.assign(streams_.size(), false);
  for (Ticket ticket = retired_; ticket < submitted_; ++ticket) {
    const Job& running = job(ticket);
    if (running.state == State::queued || running.state == State::complete ||
        is_lane_busy_[running.task->lane])
      continue;
    is_lane_busy_[running.task->lane] = true;
    if (running.begin.reached()) oldest = std::min(oldest, recorder_.time_of(running.begin));
  }
  return oldest;
}

bool Executor::is_ready(const Job& queued) {
  const State needed = queued.task->reads_on_host ? State::complete : State::issued;
  return has_reached(queued.previous_exchange, State::started) &&
         std::ranges::all_of(queued.follows,
                             [&](Ticket ticket) { return has_reached(ticket, needed); }) &&
         !(delay && delay(*queued.task));
}

bool Executor::advance() {
  if (settle()) return true;
  // An exchange costs little to start and other ranks wait for it, so it goes before older work.
  Job* oldest_work = nullptr;
  for (Ticket ticket = retired_; ticket < submitted_; ++ticket) {
    Job& candidate = job(ticket);
    const bool is_work = candidate.task->kind == Task::Kind::work;
    if (candidate.state != State::queued || (is_work && oldest_work) || !is_ready(candidate))
      continue;
    if (is_work) {
      oldest_work = &candidate;
    } else {
      start(candidate);
      return true;
    }
  }
  if (oldest_work) start(*oldest_work);
  return oldest_work != nullptr;
}

void Executor::start(Job& ready) {
  const Task& task = *ready.task;
  const Stream stream = streams_[task.lane].get();
  for (const Ticket ticket : ready.follows) {
    if (!has_reached(ticket, State::complete) && job(ticket).task->lane != task.lane)
      job(ticket).end.block(stream);
  }
  world_.enter_phase(name_of(task.phase));
  const ProfileRange range(name_of(task.phase));
  ready.begin.record(stream);
  if (task.start) task.start(ready.step, stream);
  ready.state = State::started;
  if (!task.finish) mark_issued(ready);
}

void Executor::mark_issued(Job& started) {
  started.end.record(streams_[started.task->lane].get());
  started.state = State::issued;
}

/// Notes what has finished since the last call. True if anything has.
bool Executor::settle() {
  bool has_changed = false;
  is_lane_busy_.assign(streams_.size(), false);
  for (Ticket ticket = retired_; ticket < submitted_; ++ticket) {
    Job& pending = job(ticket);
    if (pending.state == State::started && pending.task->finish(pending.step)) {
      mark_issued(pending);
      has_changed = true;
    }
    // A lane finishes in order, so only its oldest task is worth a call to the device.
    if (pending.state != State::issued || is_lane_busy_[pending.task->lane]) continue;
    if (pending.end.reached()) {
      recorder_.record(*pending.task, pending.step, pending.begin, pending.end);
      pending.state = State::complete;
      has_changed = true;
    } else {
      is_lane_busy_[pending.task->lane] = true;
    }
  }
  while (retired_ < submitted_ && job(retired_).state == State::complete) ++retired_;
  return has_changed;
}

}  // namespace sparsedist
