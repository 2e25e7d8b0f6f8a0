#pragma once

#include <cstdint>
#include <memory>

#include "io/data/samples.hpp"
#include "lib/data/batch.hpp"

namespace sparsedist {

/// Reads this rank's part of each batch.
class BatchReader {
 public:
  virtual ~BatchReader() = default;
  /// The result is valid until the next call.
  virtual const Samples& read(std::int64_t step) = 0;
};

/// Starts a thread that reads steps [first_step, end_step) a few ahead, and sleeps meanwhile.
std::unique_ptr<BatchSource> start_loader(std::unique_ptr<BatchReader> reader,
                                          std::int64_t first_step, std::int64_t end_step);

}  // namespace sparsedist
