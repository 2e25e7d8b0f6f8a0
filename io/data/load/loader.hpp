#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "io/data/data.hpp"
#include "io/data/load/reading_team.hpp"

namespace sparsedist {

/// Reads this rank's part of each batch.
class BatchReader {
 public:
  virtual ~BatchReader() = default;

  virtual const DataFiles& files() const = 0;
  /// The pieces and their windows are valid until the next call.
  virtual std::span<const WindowPiece> read(std::int64_t step, ReadingTeam& team) = 0;
};

/// Starts threads that read steps [first_step, end_step) a few ahead, and sleep meanwhile.
std::unique_ptr<BatchSource> start_loader(std::unique_ptr<BatchReader> reader,
                                          const LoaderThreads& threads, std::int64_t first_step,
                                          std::int64_t end_step, std::int64_t most_samples);

}  // namespace sparsedist
