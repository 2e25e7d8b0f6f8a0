#include "mpi/launcher.hpp"

#include <dlfcn.h>
#include <mpi.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <string_view>

namespace sparsedist {
namespace {

bool is_set(const char* variable) { return std::getenv(variable) != nullptr; }

/// The rank that the launcher gave this process, which is known before MPI starts.
int launcher_rank() {
  for (const char* variable : {"PMIX_RANK", "PMI_RANK", "SLURM_PROCID"}) {
    if (const char* rank = std::getenv(variable)) return std::atoi(rank);
  }
  return 0;
}

[[noreturn]] void exit_now(Status status) {
  std::fflush(stdout);
  _exit(static_cast<int>(status));
}

}  // namespace

void start_mpi() {
  // Alone, Open MPI would otherwise start a daemon, which takes most of a short command's time.
  setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);

  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &provided);
  if (provided < MPI_THREAD_MULTIPLE) {
    if (launcher_rank() != 0) follow_abort(Status::failed);
    print_last_words("error: this MPI library was built without MPI_THREAD_MULTIPLE");
    abort_job(Status::failed);
  }
}

void print_last_words(const std::string& message) {
  // On a terminal, a progress bar may hold the line.
  const std::string line =
      fmt::format("{}sparsedist: {}\n", isatty(STDERR_FILENO) ? "\r\033[K" : "", message);
  std::fflush(stdout);
  std::fputs(line.c_str(), stderr);
}

void abort_job(Status status) {
  std::fflush(stdout);
  // Open MPI would bury our message under a banner. Its setting for that is read only at the
  // start, where it would silence useful messages too.
  if (void* quiet = dlsym(RTLD_DEFAULT, "orte_execute_quiet")) *static_cast<bool*>(quiet) = true;
  MPI_Abort(MPI_COMM_WORLD, static_cast<int>(status));
  exit_now(status);
}

void follow_abort(Status status) {
  // mpirun comments on a rank that exits before it has heard of the abort.
  if (is_set("OMPI_COMM_WORLD_SIZE")) std::this_thread::sleep_for(std::chrono::milliseconds(500));
  exit_now(status);
}

Deadline::Deadline(double seconds, const char* what)
    : thread_([=](const std::stop_token& stop) {
        // The lowest live rank speaks first, and its exit makes the launcher end the others.
        const int rank = launcher_rank();
        const std::chrono::duration<double> limit(std::min(seconds, 1e9) + 3 * std::log2(rank + 1));
        std::mutex mutex;
        std::unique_lock lock(mutex);
        std::condition_variable_any().wait_for(lock, stop, limit, [] { return false; });
        if (stop.stop_requested()) return;
        print_last_words(fmt::format(
            "error on rank {}: stalled: some rank did not {} within {:g} s", rank, what, seconds));
        exit_now(Status::failed);
      }) {}

}  // namespace sparsedist
