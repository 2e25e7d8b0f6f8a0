#include "lib/executor/recorder.hpp"

#include <algorithm>
#include <chrono>

namespace sparsedist {

Recorder::Recorder(World& world, Timeline& timeline, bool keeps_spans)
    : timeline_(timeline), keeps_spans_(keeps_spans) {
  pending_.reserve(1024);
  anchors_[anchor_].record(anchor_stream_.get());
  world.wait([&] { return anchors_[anchor_].reached(); });
  timeline.origin =
      std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

void Recorder::record(const Task& task, std::int64_t step, const Event& begin, const Event& end) {
  const double from = time_of(begin);
  const TaskSpan span{task.phase, task.lane,
                      step,       task.kind != Task::Kind::work,
                      from,       from + end.seconds_since(begin)};
  timeline_.seconds[span.phase] += span.end - span.begin;
  pending_.push_back(span);
  if (keeps_spans_) timeline_.spans.push_back(span);
}

/// Of the waits under way, the oldest batch's that ends first. Null if any work is running.
const TaskSpan* Recorder::holding_up(double moment) const {
  const TaskSpan* wait = nullptr;
  for (const TaskSpan& span : pending_) {
    if (span.begin > moment || span.end <= moment) continue;
    if (!span.is_wait) return nullptr;
    if (!wait || std::pair(span.step, span.end) < std::pair(wait->step, wait->end)) wait = &span;
  }
  return wait;
}

void Recorder::account(double horizon) {
  while (!pending_.empty() && accounted_until_ < horizon) {
    double next = horizon;
    for (const TaskSpan& span : pending_)
      next = std::min(next, span.begin > accounted_until_ ? span.begin : span.end);
    if (const TaskSpan* wait = holding_up(accounted_until_))
      timeline_.exposed_seconds[wait->phase] += next - accounted_until_;
    accounted_until_ = std::max(accounted_until_, next);
    std::erase_if(pending_, [&](const TaskSpan& span) { return span.end <= accounted_until_; });
  }
  move_anchor();
}

void Recorder::move_anchor() {
  constexpr double seconds_between_anchors = 1;
  Event& next = anchors_[1 - anchor_];
  if (has_next_anchor_ && next.reached()) {
    anchor_time_ += next.seconds_since(anchors_[anchor_]);
    anchor_ = 1 - anchor_;
    has_next_anchor_ = false;
  } else if (!has_next_anchor_ && accounted_until_ > anchor_time_ + seconds_between_anchors) {
    next.record(anchor_stream_.get());
    has_next_anchor_ = true;
  }
}

}  // namespace sparsedist
