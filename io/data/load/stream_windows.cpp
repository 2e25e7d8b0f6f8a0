#include "io/data/load/stream_windows.hpp"

#include <algorithm>

namespace sparsedist {
namespace {

/// In memory. It does not depend on the input's format, so neither does the order.
double bytes_per_sample(const DataFiles& files) {
  double values = 2.0 + files.dense_columns + files.features;
  const std::vector<double> sizes = files.mean_bag_sizes();
  for (std::size_t f = 0; f < files.features; ++f) values += sizes[f];
  return 8 * values;
}

}  // namespace

StreamWindows::StreamWindows(const SampleSet& set, std::uint64_t seed, std::vector<int> feeding)
    : set_(set),
      shuffle_(set.size(), bytes_per_sample(set.files()), seed),
      feeding_(std::move(feeding)) {}

void StreamWindows::begin_step(std::int64_t epoch) {
  shuffle_.set_epoch(epoch_ = epoch);
  free_.insert(free_.end(), vacated_.begin(), vacated_.end());
  vacated_.clear();
}

void StreamWindows::take(int stream, Range positions, std::vector<WindowPiece>& pieces) {
  auto& [current, next] = streams_[stream];
  while (positions.size() > 0) {
    if (next.holds(epoch_, positions.begin)) {
      std::swap(current, next);
      vacate(next);
    }
    if (!current.holds(epoch_, positions.begin)) ask_for(current, stream, positions.begin);
    const std::int64_t count = std::min(positions.end, current.positions.end) - positions.begin;
    pieces.push_back({current.window, positions.begin - current.positions.begin, count});
    positions.begin += count;
  }
}

bool StreamWindows::awaits_next(int stream) const {
  const auto& [current, next] = streams_[stream];
  const std::int64_t position = current.positions.end;
  return current.epoch == epoch_ && position < Shuffle::taken_from(stream, set_.size()) &&
         !next.holds(epoch_, position);
}

void StreamWindows::look_ahead(std::int64_t samples) {
  // Windows that last two steps at most are read evenly anyway, and would only grow cold.
  if (2 * samples >= shuffle_.window_size() * std::ssize(feeding_)) return;
  const auto needed_at = [&](int stream) {
    return awaits_next(stream) ? streams_[stream].current.positions.end : INT64_MAX;
  };
  allowance_ = std::min<std::int64_t>(allowance_, 0) + samples;
  while (allowance_ > 0) {
    const auto soonest = std::ranges::min_element(feeding_, {}, needed_at);
    if (soonest == feeding_.end() || !awaits_next(*soonest)) return;
    Slot& next = streams_[*soonest].next;
    ask_for(next, *soonest, needed_at(*soonest));
    allowance_ -= next.positions.size();
  }
}

void StreamWindows::vacate(Slot& slot) {
  if (slot.window) vacated_.push_back(slot.window);
  slot = {};
}

void StreamWindows::ask_for(Slot& slot, int stream, std::int64_t position) {
  vacate(slot);
  if (free_.empty()) free_.push_back(&windows_.emplace_back());
  slot = {free_.back(), stream, epoch_, shuffle_.window_at(stream, position)};
  free_.pop_back();
  unread_.push_back(slot);
}

void StreamWindows::read(ReadingTeam& team) {
  team.run(std::ssize(unread_),
           [this](ReadingTeam::Member& member, std::int64_t i) { load(unread_[i], member); });
  unread_.clear();
}

void StreamWindows::load(const Slot& slot, ReadingTeam::Member& member) const {
  auto& [reader, rows, places, words] = member;
  rows.resize(0);
  for (Range left = slot.positions; left.size() > 0;) {
    const Range dealt = shuffle_.dealt_to(slot.stream, left);
    set_.add_rows(dealt.begin, dealt.size(), rows);
    left.begin += dealt.size();
  }
  places.resize(rows.size());
  shuffle_.shuffle_window(slot.stream, slot.positions, places);
  reader.choose(rows, places);
  reader.read(*slot.window);
}

}  // namespace sparsedist
