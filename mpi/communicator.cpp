#include "mpi/communicator.hpp"

#include <exception>

#include "mpi/world.hpp"

namespace sparsedist {

Communicator::Communicator() { MPI_Comm_dup(MPI_COMM_WORLD, &comm_); }

Communicator::Communicator(World& world) {
  world.barrier();  // a late rank is waited for here, where the wait polls
  MPI_Comm_dup(MPI_COMM_WORLD, &comm_);
}

Communicator::~Communicator() {
  // Freeing is collective, and an exception may be this rank's alone.
  if (std::uncaught_exceptions() == 0) MPI_Comm_free(&comm_);
}

int Communicator::rank() const {
  int rank = 0;
  MPI_Comm_rank(comm_, &rank);
  return rank;
}

int Communicator::size() const {
  int size = 0;
  MPI_Comm_size(comm_, &size);
  return size;
}

}  // namespace sparsedist
