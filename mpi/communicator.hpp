#pragma once

#include <mpi.h>

namespace sparsedist {

class World;

/// A private communicator of all ranks, whose messages cannot collide with anyone else's.
class Communicator {
 public:
  /// Collective.
  explicit Communicator(World& world);
  /// Collective, and blocks without polling: for the world's own start.
  Communicator();
  ~Communicator();
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;

  MPI_Comm get() const { return comm_; }
  int rank() const;
  int size() const;

 private:
  MPI_Comm comm_ = MPI_COMM_NULL;
};

}  // namespace sparsedist
