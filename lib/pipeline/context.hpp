#pragma once

#include <vector>

#include "lib/dense/frame.hpp"
#include "lib/exchange/lookup_exchange.hpp"

namespace sparsedist {

/// All that belongs to one batch in flight. Later batches reuse its buffers.
struct Context {
  explicit Context(Workspace& workspace) : frame(workspace) {}

  Batch batch;
  std::int64_t loaded_step = -1;
  int signal = 0;
  Frame frame;
  std::vector<LookupExchange> exchanges;  ///< for each group of lookups

  // What the host reads once the batch is finished.
  PinnedBuffer<float> outputs;
  PinnedBuffer<float> ballot{DenseParameters::ballot_size};
  PinnedBuffer<double> own_loss{1};  ///< under retrieval, this rank's share of the loss
};

}  // namespace sparsedist
