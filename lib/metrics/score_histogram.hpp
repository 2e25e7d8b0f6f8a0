#pragma once

#include <cstdint>
#include <tuple>
#include <vector>

namespace sparsedist {

/// The weight of each class at each score, in bounded memory.
///
/// It is exact until there are more distinct scores than bins. Then it drops as few low bits of
/// every score as it must. Bins exist only where scores do, so scores that crowd together, as an
/// untrained model's do, are told apart as well as any. The result does not depend on the order of
/// additions and merges.
class ScoreHistogram {
 public:
  static constexpr std::size_t most_bins = 1 << 18;

  void add(float score, bool is_positive, double weight);
  void merge(const ScoreHistogram& other);

  /// The area under the ROC curve, with tied scores counting half. NaN with one class only.
  double auc();
  /// Merges what was added, so that a message need not carry it sample by sample.
  void compact();

  auto members() { return std::tie(bins_, dropped_bits_); }

 private:
  struct Bin {
    std::uint32_t key;  ///< ordered as the scores are
    double positive;
    double negative;
  };

  std::vector<Bin> bins_;
  int dropped_bits_ = 0;
};

}  // namespace sparsedist
