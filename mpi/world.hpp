#pragma once

#include <chrono>
#include <cstddef>
#include <exception>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "mpi/error.hpp"
#include "mpi/placement.hpp"

namespace sparsedist {

class Transport;

using Bytes = std::vector<std::byte>;

/// The ranks of this job. Owns MPI, picks this rank's device and threads, and ends the job when
/// a rank fails. Only the thread that made it may call it, except where said.
class World {
 public:
  World();
  /// Waits for the other ranks.
  ~World();
  World(const World&) = delete;
  World& operator=(const World&) = delete;

  int rank() const;
  int size() const;
  bool is_root() const { return rank() == 0; }
  /// Every rank's, in rank order.
  const std::vector<Placement>& placements() const;
  const Placement& placement() const { return placements()[rank()]; }

  /// How long the job tolerates a rank that makes no progress (600 s). Set it on every rank.
  void set_timeout(std::chrono::duration<double> timeout);
  /// Names what this rank is doing, for error messages, and counts as progress. Cheap.
  /// `phase` must outlive the world.
  void enter_phase(const char* phase);

  /// Advances the transports, and does not return if another rank has failed. Long work calls it
  /// now and then, which also counts as progress. Cheap.
  void poll();

  /// The one way to wait: polls until `done()`, and ends the job if a rank fails or stalls.
  template <class Predicate>
  void wait(Predicate&& done) {
    for (Waiting waiting(*this); !done();) waiting.pause();
  }

  /// Reports this rank's failure. One message is printed for the whole job, and every rank exits.
  [[noreturn]] void fail(Status status, const std::string& message);
  /// The status is an Error's own, and otherwise `failed`.
  [[noreturn]] void fail(const std::exception& error);

  /// Sets the last thing that the reporting rank does when the job fails. That is rank 0, unless
  /// it is the silent one. The hook runs inside one of this thread's calls to the world, gets a few
  /// seconds, and must not talk to other ranks. Pass nullptr before what it refers to is destroyed.
  void on_failure(std::function<void(Status, const std::string& message)> hook);

  /// Adds a step, such as aborting NCCL, that every rank takes once the job's message is out.
  void on_abort(std::function<void()> step);

  /// Collective: throws the lowest failed rank's error on every rank. A rank with an error waits
  /// only briefly for the others, and then fails the job. See run_on_ranks.
  void share_outcome(const std::exception_ptr& error);

  // Host messages of any size. See mpi/collectives.hpp for typed ones.
  void send(int to, std::span<const std::byte> bytes);
  Bytes receive(int from);
  void broadcast(Bytes& bytes, int root = 0);
  void barrier();

  /// Held while this rank may be ahead of the others, or behind them, in starting exchanges. A host
  /// message then throws: on a GPU, its peer could be blocked in an exchange and never answer.
  class Exchanging {
   public:
    explicit Exchanging(World& world);
    ~Exchanging();
    Exchanging(const Exchanging&) = delete;
    Exchanging& operator=(const Exchanging&) = delete;

   private:
    World& world_;
  };

  /// Polls advance a transport from `attach` until `detach`. Transports call these themselves.
  void attach(Transport& transport);
  void detach(Transport& transport);

 private:
  class Waiting {
   public:
    explicit Waiting(World& world);
    ~Waiting();
    Waiting(const Waiting&) = delete;
    Waiting& operator=(const Waiting&) = delete;

    void pause();

   private:
    World& world_;
    std::chrono::steady_clock::time_point start_;
  };

  void place_ranks();

  struct State;
  std::unique_ptr<State> state_;
};

/// (library, version) for MPI and, in the CUDA build, for CUDA and NCCL.
std::vector<std::pair<std::string, std::string>> communication_library_versions();

}  // namespace sparsedist
