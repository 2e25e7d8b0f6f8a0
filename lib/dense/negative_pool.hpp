#pragma once

#include <functional>
#include <vector>

#include "lib/batch/item_rows.hpp"
#include "mpi/transport.hpp"

namespace sparsedist {

/// All ranks' negatives in one step, in rank order: their vectors, what they are, and the gradient
/// that this rank's queries give them. The caller moves them between the ranks.
class NegativePool {
 public:
  /// An array of which each rank sends its part to all.
  struct Parts {
    void divide(void* data, std::int64_t row_bytes, std::span<const std::int64_t> starts, int rank);

    std::vector<Block> send, receive;
  };

  /// Puts in this rank's rows of the item tower. `targets_of(rank)` counts a rank's own items.
  void offer(Stream stream, const Schema& schema, const Matrix& items, const ItemRows& rows,
             int rank, int ranks, const std::function<std::int64_t(int)>& targets_of);
  /// Adds to the gradient of those rows, once the ranks have summed the pool's.
  void return_gradient(Stream stream, const Matrix& items_gradient) const;

  Parts vector_parts, candidate_parts;
  Matrix vectors, gradient;
  DeviceBuffer<ItemShare> candidates;
  DeviceBuffer<float> gradient_memory;
  std::int64_t targets = 0;  ///< of all ranks
  SoftmaxScratch scratch;

 private:
  std::vector<std::int64_t> starts_;
  std::int64_t first_offered_ = 0;  ///< among this rank's items
  int rank_ = 0;
  DeviceBuffer<std::byte> vector_memory_;
};

}  // namespace sparsedist
