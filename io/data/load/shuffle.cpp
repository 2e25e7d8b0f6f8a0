#include "io/data/load/shuffle.hpp"

#include <algorithm>
#include <numeric>

#include "io/data/scramble.hpp"

namespace sparsedist {
namespace {

// A run's batches depend on these, so changing one breaks the resuming of earlier runs.
constexpr double all_windows_bytes = 24 << 20;
constexpr std::int64_t largest_block = 256;
/// Small data sets get small blocks, so that even a sorted one mixes well.
constexpr std::int64_t fewest_blocks = 2048;

enum ShuffleKey : std::uint64_t { block_key, rotation_key, first_stream_key };

}  // namespace

Shuffle::Shuffle(std::int64_t samples, double bytes_per_sample, std::uint64_t seed)
    : samples_(samples), seed_(scramble(seed)) {
  const auto fitting = static_cast<std::int64_t>(all_windows_bytes / streams / bytes_per_sample);
  window_ = std::max<std::int64_t>(1, std::min(fitting, taken_from(0, samples)));
  block_ = std::clamp<std::int64_t>(samples / fewest_blocks, 1, std::min(largest_block, window_));
  set_epoch(0);
}

void Shuffle::set_epoch(std::int64_t epoch) { key_ = scramble(seed_, epoch); }

Shuffle::Range Shuffle::window_at(int stream, std::int64_t position) const {
  const std::int64_t length = taken_from(stream, samples_);
  if (length <= window_) return {0, length};
  // Staggered windows run out at different steps, which spreads the reading evenly.
  const std::int64_t stagger = window_ * stream / streams;
  const std::int64_t begin = (position + stagger) / window_ * window_ - stagger;
  return {std::max<std::int64_t>(begin, 0), std::min(begin + window_, length)};
}

Shuffle::Range Shuffle::dealt_to(int stream, Range positions) const {
  const std::int64_t stream_begin =
      stream * (samples_ / streams) + std::min<std::int64_t>(stream, samples_ % streams);
  const std::int64_t block = (stream_begin + positions.begin) / block_;
  const std::int64_t within = (stream_begin + positions.begin) % block_;
  // A short last block stays in place. The rotation gives it other samples in every epoch.
  const std::int64_t whole_blocks = samples_ / block_;
  const std::int64_t source =
      block < whole_blocks ? permuted(scramble(key_, block_key), whole_blocks, block) : block;
  const std::int64_t rotation = scale_below(scramble(key_, rotation_key), samples_);
  const std::int64_t first = (source * block_ + within + rotation) % samples_;
  return {first, first + std::min({positions.size(), block_ - within, samples_ - first})};
}

void Shuffle::shuffle_window(int stream, Range window, std::span<std::int32_t> places) const {
  const std::uint64_t key = scramble(scramble(key_, first_stream_key + stream), window.begin);
  std::iota(places.begin(), places.end(), 0);
  for (std::int64_t i = 1; i < std::ssize(places); ++i) {
    std::swap(places[i], places[scale_below(scramble(key, i), i + 1)]);
  }
}

}  // namespace sparsedist
