#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "mpi/error.hpp"

namespace sparsedist {

using Bytes = std::vector<std::byte>;

/// Where a rank runs.
struct Placement {
  std::string host;
  int node = 0;  ///< nodes are numbered by their lowest rank
  std::vector<int> cores;
  int threads = 1;
  std::string device;  ///< the processor's or the GPU's name
};

/// The ranks of this job. Owns MPI, picks this rank's device and threads, and ends the job when
/// a rank fails. Only the thread that made it may call it, except where said.
class World {
 public:
  World();
  ~World();
  World(const World&) = delete;
  World& operator=(const World&) = delete;

  int rank() const;
  int size() const;
  bool is_root() const { return rank() == 0; }
  /// Every rank's, in rank order.
  const std::vector<Placement>& placements() const;
  const Placement& placement() const { return placements()[rank()]; }

  /// How long a wait tolerates a rank that makes no progress.
  void set_timeout(std::chrono::duration<double> timeout);
  /// Names what this rank is doing, for error messages, and counts as progress. Cheap.
  /// `phase` must outlive the world.
  void enter_phase(const char* phase);

  /// Advances the transports and listens for other ranks' failures. Long work calls it now and
  /// then, which also counts as progress.
  void poll();

  /// The one way to wait: polls until `done()`, and ends the job if a rank fails or stalls.
  template <class Predicate>
  void wait(Predicate&& done) {
    for (begin_wait(); !done();) keep_waiting();
  }

  /// Reports this rank's failure. One message is printed for the whole job, and every rank exits.
  [[noreturn]] void fail(Status status, const std::string& message);

  // Host messages of any size. See mpi/collectives.hpp for typed ones.
  void send(int to, std::span<const std::byte> bytes);
  Bytes receive(int from);
  void broadcast(Bytes& bytes, int root = 0);
  void barrier();

 private:
  void begin_wait();
  void keep_waiting();

  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace sparsedist
