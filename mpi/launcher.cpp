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

#include "mpi/environment.hpp"

namespace sparsedist {
namespace {

bool is_set(const char* variable) { return !environment_text(variable).empty(); }

/// The rank that the launcher gave this process, which is known before MPI starts.
int launcher_rank() {
  for (const char* variable : {"PMIX_RANK", "PMI_RANK", "SLURM_PROCID"}) {
    if (is_set(variable)) return environment_count(variable);
  }
  return 0;
}

bool launcher_started_several() {
  return environment_count("PMI_SIZE") > 1 || environment_count("OMPI_COMM_WORLD_SIZE") > 1;
}

/// For what every rank finds wrong before they can talk.
[[noreturn]] void refuse_to_start(const std::string& cause) {
  if (launcher_rank() == 0) {
    print_last_words("error: " + cause);
  } else {
    // An exit could get rank 0 killed unheard.
    std::this_thread::sleep_for(std::chrono::seconds(2));
  }
  exit_now(Status::failed);
}

/// Open MPI under srun needs PMIx, unless it was built with Slurm's own PMI library. Without either
/// it aborts with a page of text or, from version 5, runs every task as a job of its own.
bool srun_lacks_pmix() {
#ifdef OPEN_MPI
  const bool by_srun = is_set("SLURM_STEP_NUM_TASKS") && !is_set("OMPI_COMM_WORLD_SIZE");
  return by_srun && !is_set("PMIX_RANK") && !is_set("SPARSEDIST_TRUST_LAUNCHER");
#else
  return false;
#endif
}

/// Alone, Open MPI would start a daemon, which takes most of a short command's time. Without one,
/// all lone processes share a session folder by default, and the first to finish deletes it.
void start_without_daemon() {
  const std::string folder =
      fmt::format("{}/ompi.alone.{}.{}", is_set("TMPDIR") ? environment_text("TMPDIR") : "/tmp",
                  getuid(), getpid());
  setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);
  setenv("OMPI_MCA_orte_top_session_dir", folder.c_str(), 0);
}

}  // namespace

void start_mpi() {
  if (srun_lacks_pmix()) {
    if (environment_count("SLURM_STEP_NUM_TASKS") != 1) {
      refuse_to_start(
          "srun started the ranks without PMIx, so they cannot find each other; use "
          "srun --mpi=pmix, or mpirun");
    }
    // A lone task, such as a command in an interactive shell, needs nothing from Slurm.
    unsetenv("SLURM_STEP_ID");
  }
  if (!is_set("PMIX_RANK") && !is_set("PMI_RANK")) start_without_daemon();
  // HDF5 uses no shared file pointer, and Open MPI's usual one overflows a buffer on a long path.
  setenv("OMPI_MCA_sharedfp", "individual", 0);

  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &provided);
  if (provided < MPI_THREAD_MULTIPLE) refuse_to_start("this MPI lacks MPI_THREAD_MULTIPLE");

  int size = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (size == 1 && launcher_started_several() && !is_set("SPARSEDIST_TRUST_LAUNCHER")) {
    refuse_to_start(
        "each process is alone in its job; use the mpirun of the MPI that sparsedist "
        "was built with");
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

void exit_now(Status status) {
  std::fflush(stdout);
  _exit(static_cast<int>(status));
}

Deadline::Deadline(double seconds, const char* what)
    // The rank is read here, because getenv on the thread would race with MPI's setenv.
    : thread_([=, rank = launcher_rank()](const std::stop_token& stop) {
        // The lowest live rank speaks first, and its exit makes the launcher end the others.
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
