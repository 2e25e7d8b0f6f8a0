#pragma once

// The loss of retrieval: a softmax over each query's own item and a pool of negatives.

#include "lib/kernels/matmul.hpp"
#include "lib/kernels/reductions.hpp"
#include "lib/spec/catalogue.hpp"

namespace sparsedist {

struct ItemShare {
  std::uint32_t item;  ///< no_item in a spare row
  float share;         ///< of the training events
};

void mark_spare_candidates(Stream stream, std::span<ItemShare> spare);

/// Writes one column: scale * log(slope * share + floor) of each item.
struct LogShare {
  float scale, slope, floor;
};
void write_log_shares(Stream stream, const Matrix& column, const ItemShare* items, LogShare form);

/// A logit is query . item / temperature - log(in_batch * share + draws). A negative that is the
/// query's own item is left out.
struct SoftmaxTerms {
  Matrix queries;
  std::int64_t count;    ///< of the queries, less their spare rows
  const float* weights;  ///< or null
  Matrix items;          ///< row i is query i's own, and any further rows play no part
  const ItemShare* own;
  Matrix pool;
  const ItemShare* negatives;
  float temperature;
  float in_batch;
  float draws;   ///< how often each item is expected among them
  double scale;  ///< the loss's factor, over the global batch's weight
};

/// A target without data is not wanted.
struct SoftmaxGradients {
  Target queries, items;
  Matrix pool;  ///< in fp32; it is added to
};

struct SoftmaxScratch {
  DeviceBuffer<float> corrections, logits, losses;
  DeviceBuffer<std::uint32_t> items;
  DeviceBuffer<Bf16> slopes;
};

/// Holds the logits of a band of queries at a time. `loss` gets this rank's share.
void softmax_loss(Stream stream, const SoftmaxTerms& terms, const SoftmaxGradients& gradients,
                  Total& loss, Multiplier& multiplier, SoftmaxScratch& scratch);

}  // namespace sparsedist
