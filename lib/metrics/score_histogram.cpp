#include "lib/metrics/score_histogram.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace sparsedist {

void ScoreHistogram::add(float score, bool is_positive, double weight) {
  const auto bits = std::bit_cast<std::uint32_t>(score + 0.F);  // which makes -0 into +0
  const std::uint32_t key = bits >> 31 ? ~bits : bits | 1U << 31;
  bins_.push_back({key, is_positive ? weight : 0, is_positive ? 0 : weight});
  if (bins_.size() >= 2 * most_bins) compact();
}

void ScoreHistogram::merge(const ScoreHistogram& other) {
  bins_.insert(bins_.end(), other.bins_.begin(), other.bins_.end());
  dropped_bits_ = std::max(dropped_bits_, other.dropped_bits_);
  compact();
}

void ScoreHistogram::compact() {
  std::ranges::sort(bins_, {}, &Bin::key);
  for (;; ++dropped_bits_) {
    std::size_t kept = 0;
    for (Bin bin : bins_) {
      bin.key = bin.key >> dropped_bits_ << dropped_bits_;
      if (kept > 0 && bins_[kept - 1].key == bin.key) {
        bins_[kept - 1].positive += bin.positive;
        bins_[kept - 1].negative += bin.negative;
      } else {
        bins_[kept++] = bin;
      }
    }
    bins_.resize(kept);
    if (kept <= most_bins) return;
  }
}

double ScoreHistogram::auc() {
  compact();
  double positives = 0;
  double negatives = 0;
  double ordered_pairs = 0;
  for (const Bin& bin : bins_) {
    ordered_pairs += bin.positive * (negatives + bin.negative / 2);
    positives += bin.positive;
    negatives += bin.negative;
  }
  return positives > 0 && negatives > 0 ? ordered_pairs / (positives * negatives) : NAN;
}

}  // namespace sparsedist
