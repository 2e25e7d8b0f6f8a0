#pragma once

#include <cstdint>
#include <functional>

#include "mpi/device.hpp"

namespace sparsedist {

/// Launches that repeat unchanged from step to step. A GPU records them as a graph the second time,
/// and from then on the host starts them all with one call. A CPU simply makes them.
class Replay {
 public:
  Replay() = default;
  ~Replay();
  Replay(const Replay&) = delete;
  Replay& operator=(const Replay&) = delete;

  /// `launch` may go uncalled. So it must change nothing on the host but scratch memory, and for
  /// one `shape` must pass its kernels the same arguments for as long as no device memory is
  /// released.
  void run(Stream stream, std::int64_t shape, const std::function<void()>& launch);

 private:
  struct Conditions {
    std::int64_t shape = -1;
    std::int64_t releases = -1;

    bool operator==(const Conditions&) const = default;
  };

  Conditions rehearsed_;  ///< of the last plain run, which made its plans and grew its buffers
  Conditions recorded_;
  void* graph_ = nullptr;
};

}  // namespace sparsedist
