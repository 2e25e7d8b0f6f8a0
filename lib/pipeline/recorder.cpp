#include "lib/pipeline/recorder.hpp"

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
  const double from = anchor_time_ + begin.seconds_since(anchors_[anchor_]);
  pending_.push_back({task.phase, task.lane, step, task.kind != Task::Kind::work, from,
                      from + end.seconds_since(begin)});
}

void Recorder::account() {
  // A stretch without work is charged to the wait that ended it.
  std::ranges::sort(pending_, {},
                    [](const TaskSpan& span) { return span.is_wait ? span.end : span.begin; });
  for (const TaskSpan& span : pending_) {
    timeline_.seconds[span.phase] += span.end - span.begin;
    if (span.is_wait) {
      timeline_.exposed_seconds[span.phase] +=
          std::max(0.0, span.end - std::max(span.begin, covered_until_));
    }
    covered_until_ = std::max(covered_until_, span.end);
  }
  if (keeps_spans_) timeline_.spans.insert(timeline_.spans.end(), pending_.begin(), pending_.end());
  pending_.clear();
  move_anchor();
}

void Recorder::move_anchor() {
  constexpr double seconds_between_anchors = 1;
  Event& next = anchors_[1 - anchor_];
  if (has_next_anchor_ && next.reached()) {
    anchor_time_ += next.seconds_since(anchors_[anchor_]);
    anchor_ = 1 - anchor_;
    has_next_anchor_ = false;
  } else if (!has_next_anchor_ && covered_until_ > anchor_time_ + seconds_between_anchors) {
    next.record(anchor_stream_.get());
    has_next_anchor_ = true;
  }
}

}  // namespace sparsedist
