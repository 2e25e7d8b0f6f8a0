#include "io/data/load/stream_windows.hpp"

#include <algorithm>

namespace sparsedist {
namespace {

/// In memory. It does not depend on the input's format, so neither does the order.
double bytes_per_sample(const DataFiles& files) {
  double values = 2.0 + files.dense_columns + files.features;
  for (const double size : files.mean_bag_sizes()) values += size;
  return 8 * values;
}

}  // namespace

StreamWindows::StreamWindows(const SampleSet& set, std::uint64_t seed, std::vector<int> feeding)
    : set_(set),
      shuffle_(set.size(), bytes_per_sample(set.files()), seed),
      reader_(set.files()),
      feeding_(std::move(feeding)) {
  const std::int64_t size = shuffle_.window_size();
  reader_.reserve(size);
  rows_.reserve(size);
  places_.reserve(size);
  for (int stream = 0; stream < Shuffle::streams; ++stream) {
    const std::int64_t room = std::ranges::count(feeding_, stream) * size;
    streams_.push_back({{room_for(set.files(), room)}, {room_for(set.files(), room)}});
  }
}

void StreamWindows::take(std::int64_t epoch, int stream, Range positions, Samples& samples) {
  shuffle_.set_epoch(epoch_ = epoch);
  auto& [current, next] = streams_[stream];
  while (positions.size() > 0) {
    if (next.holds(epoch, positions.begin)) std::swap(current, next);
    if (!current.holds(epoch, positions.begin)) load(current, stream, positions.begin);
    const std::int64_t count = std::min(positions.end, current.positions.end) - positions.begin;
    samples.append(current.samples, positions.begin - current.positions.begin, count);
    positions.begin += count;
  }
}

bool StreamWindows::awaits_next(int stream) const {
  const auto& [current, next] = streams_[stream];
  const std::int64_t position = current.positions.end;
  return current.epoch == epoch_ && position < Shuffle::taken_from(stream, set_.size()) &&
         !next.holds(epoch_, position);
}

void StreamWindows::read_ahead(std::int64_t samples) {
  const auto needed_at = [&](int stream) {
    return awaits_next(stream) ? streams_[stream].current.positions.end : INT64_MAX;
  };
  allowance_ = std::min<std::int64_t>(allowance_, 0) + samples;
  while (allowance_ > 0) {
    const auto soonest = std::ranges::min_element(feeding_, {}, needed_at);
    if (soonest == feeding_.end() || !awaits_next(*soonest)) return;
    Window& next = streams_[*soonest].next;
    load(next, *soonest, needed_at(*soonest));
    allowance_ -= next.positions.size();
  }
}

void StreamWindows::load(Window& window, int stream, std::int64_t position) {
  window.epoch = epoch_;
  window.positions = shuffle_.window_at(stream, position);
  rows_.resize(0);
  for (Range left = window.positions; left.size() > 0;) {
    const Range dealt = shuffle_.dealt_to(stream, left);
    set_.add_rows(dealt.begin, dealt.size(), rows_);
    left.begin += dealt.size();
  }
  places_.resize(rows_.size());
  shuffle_.shuffle_window(stream, window.positions, places_);
  reader_.choose(rows_, places_);
  reader_.read(window.samples);
}

}  // namespace sparsedist
