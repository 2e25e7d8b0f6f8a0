#pragma once

// What AUC and GAUC share. A *part* is a set of samples with metrics of its own: all, or a segment.

#include <bit>
#include <cmath>
#include <cstdint>
#include <span>

namespace sparsedist {

/// The samples of one part that have one score.
struct ScoreBin {
  static ScoreBin of(std::uint32_t part, float score, double target, double weight) {
    const auto bits = std::bit_cast<std::uint32_t>(score + 0.F);  // which makes -0 into +0
    return {std::uint64_t{part} << 32 | (bits >> 31 ? ~bits : bits | 1U << 31), weight,
            weight * target};
  }

  std::uint32_t part() const { return key >> 32; }
  float score() const {
    const auto bits = static_cast<std::uint32_t>(key);
    return std::bit_cast<float>(bits >> 31 ? bits ^ 1U << 31 : ~bits);
  }
  void renumber(std::span<const std::uint32_t> new_parts) {
    key = std::uint64_t{new_parts[part()]} << 32 | static_cast<std::uint32_t>(key);
  }
  void add(const ScoreBin& tied) {
    weight += tied.weight;
    targets += tied.targets;
  }

  std::uint64_t key;  ///< ordered by part, and then as the scores are
  double weight;
  double targets;  ///< their weighted sum, which for labels is the weight of the positives
};

/// The area under the ROC curve of a range of scores. Tied scores count half.
struct RocArea {
  static RocArea of(const ScoreBin& bin) {
    const double negative = bin.weight - bin.targets;
    return {bin.targets, negative, bin.targets * negative / 2};
  }

  void append(const RocArea& higher) {
    ordered_pairs += higher.ordered_pairs + higher.positives * negatives;
    positives += higher.positives;
    negatives += higher.negatives;
  }

  bool has_both_labels() const { return positives > 0 && negatives > 0; }
  double auc() const { return has_both_labels() ? ordered_pairs / (positives * negatives) : NAN; }

  double positives = 0;
  double negatives = 0;
  double ordered_pairs = 0;
};

}  // namespace sparsedist
