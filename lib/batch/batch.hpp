#pragma once

#include <cstdint>

#include "lib/spec/schema.hpp"
#include "mpi/buffer.hpp"

namespace sparsedist {

/// One rank's part of a global batch, raw: ids are not folded, nor dense values transformed.
/// Feature f of sample b is bag k = f * samples + b, which owns ids[offsets[k], offsets[k + 1]).
template <Memory Where>
struct BasicBatch {
  std::int64_t samples = 0;             ///< may be zero
  Buffer<std::int64_t, Where> rows;     ///< each sample's row number in its data set
  Buffer<float, Where> labels;          ///< 0 or 1
  Buffer<float, Where> weights;         ///< 1 where the data has none
  Buffer<double, Where> dense;          ///< [samples, Schema::row_width()]; NaN where missing
  Buffer<std::int64_t, Where> offsets;  ///< features * samples + 1
  // One of these is empty. Ids are most of a batch, so they stay narrow if a data set's all fit.
  Buffer<std::uint64_t, Where> ids;
  Buffer<std::uint32_t, Where> narrow_ids;

  std::uint64_t id(std::int64_t i) const { return narrow_ids.size() > 0 ? narrow_ids[i] : ids[i]; }
  /// The j-th id of sample b in a bag column.
  std::uint64_t id(int column, std::int64_t b, std::int64_t j) const {
    return id(offsets[column * samples + b] + j);
  }
  std::int64_t length(int column, std::int64_t b) const {
    return offsets[column * samples + b + 1] - offsets[column * samples + b];
  }
  std::int64_t ids_in(int column) const {
    return samples > 0 ? offsets[(column + 1) * samples] - offsets[column * samples] : 0;
  }
};

using Batch = BasicBatch<Memory::pinned>;
using DeviceBatch = BasicBatch<Memory::device>;

/// What a task should predict for sample b; NaN if that is missing.
inline double target_of(const Batch& batch, const Schema& schema, const TaskSpec& task,
                        std::int64_t b) {
  return task.column < 0 ? batch.labels[b] : batch.dense[b * schema.row_width() + task.column];
}

/// Rank r holds positions [share_begin(n, r), share_begin(n, r + 1)) of a global batch of n.
constexpr std::int64_t share_begin(std::int64_t samples, int rank, int ranks) {
  return (samples * rank + ranks - 1) / ranks;
}

/// A sequence of batches, equally long on every rank.
class BatchSource {
 public:
  virtual ~BatchSource() = default;

  /// How many batches it yields in all.
  virtual std::int64_t batches() const = 0;

  /// The most samples that a rank's batch will have, which sizes shared memory; 0 if unknown.
  virtual std::int64_t most_samples() const { return 0; }

  /// Puts the next batch in `batch`, whose old buffers the source may keep for reuse.
  /// Returns false at once if that batch is not ready yet. Throws if it could not be read.
  virtual bool try_take(Batch& batch) = 0;
};

}  // namespace sparsedist
