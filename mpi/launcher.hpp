#pragma once

// Starting and ending a job under mpirun, under srun, or alone.

#include <chrono>
#include <string>
#include <thread>

#include "mpi/error.hpp"

namespace sparsedist {

/// Starts MPI, or exits with one message if the launcher cannot work with it.
void start_mpi();

/// Writes the job's one error message to standard error.
void print_last_words(const std::string& message);

/// Ends every rank, stopped ones included, and makes the launcher return `status`.
[[noreturn]] void abort_job(Status status);
/// Ends this process, and runs no destructor.
[[noreturn]] void exit_now(Status status);
/// For a rank that is about to exit. Were the launcher to kill it first, that would be the status.
void ignore_termination();

/// Ends the process unless it is destroyed in time. It bounds MPI's own start and end, where the
/// ranks cannot talk to each other.
class Deadline {
 public:
  Deadline(double seconds, const char* what);

 private:
  std::jthread thread_;
};

}  // namespace sparsedist
