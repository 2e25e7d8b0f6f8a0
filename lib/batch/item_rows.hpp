#pragma once

#include "lib/batch/staged_batch.hpp"
#include "lib/batch/token_rows.hpp"
#include "lib/kernels/random.hpp"
#include "lib/kernels/softmax_loss.hpp"

namespace sparsedist {

/// The negatives that a step adds to its samples' own items. The ranks share them.
struct Draws {
  /// None, as in evaluation.
  Draws() = default;
  Draws(const Schema& schema, std::uint64_t seed, std::int64_t step);

  std::uint32_t item(std::int64_t draw) const;

  std::int64_t count = 0;
  std::int64_t items = 0;
  bool are_all = false;  ///< each item once
  Random random;
};

/// What the item tower reads, as a batch made from the catalogue: a row for each of the samples'
/// targets, then for each of this rank's draws, and then spare rows with nothing in them.
class ItemRows {
 public:
  void lay_out(Stream stream, const Schema& schema, const Batch& samples, const Draws& draws,
               int rank, int ranks);

  const StagedBatch& batch() const { return staged_; }
  /// The targets, as a sequence for each sample.
  const Tokens& targets() const { return targets_.tokens(); }
  const ItemShare* candidates() const { return on_device_; }
  /// Of which the candidates have their shares.
  double events() const { return events_; }

 private:
  void copy_features(const Schema& schema);

  TokenRows targets_;
  Batch batch_;
  StagedBatch staged_;
  PinnedBuffer<ItemShare> candidates_;
  DeviceBuffer<ItemShare> device_candidates_;
  const ItemShare* on_device_ = nullptr;
  double events_ = 0;  ///< the catalogue's counts, summed once
};

}  // namespace sparsedist
