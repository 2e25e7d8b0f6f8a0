#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "lib/executor/phase.hpp"
#include "mpi/device.hpp"

namespace sparsedist {

/// Something that tasks read and write. Batch i uses copy i % copies of it.
struct Resource {
  int first_copy = 0;
  int copies = 1;

  int copy_for(std::int64_t step) const { return first_copy + static_cast<int>(step % copies); }
  bool operator==(const Resource&) const = default;
};

/// A piece of a phase, run once for each batch. It never waits for anything itself: the executor
/// derives the waits from what it reads and writes.
struct Task {
  enum class Kind {
    work,      ///< kernels
    exchange,  ///< starts in the order of submission, as it must on every rank
    load
  };

  Phase phase;
  int lane = 0;
  Kind kind = Kind::work;
  std::vector<Resource> reads, writes;
  /// The host reads its inputs, so it is not enough that the lane has been told to wait for them.
  bool reads_on_host = false;

  std::function<void(std::int64_t step, Stream)> start;
  /// For all but work: polled until later work on the lane will see the result.
  std::function<bool(std::int64_t step)> finish;
};

}  // namespace sparsedist
