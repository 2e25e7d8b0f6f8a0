#include "mpi/launcher.hpp"

#include <mpi.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <condition_variable>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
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

/// MPI's own launchers come first, since they may have been started by srun themselves.
int launched_processes() {
  for (const char* variable : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (is_set(variable)) return environment_count(variable);
  }
  return 1;
}

/// For what every rank finds wrong before they can talk.
[[noreturn]] void refuse_to_start(const std::string& cause) {
  ignore_termination();
  if (launcher_rank() == 0) print_last_words("error: " + cause);
  // An exit could get the others killed before they are here, rank 0 among them.
  std::this_thread::sleep_for(std::chrono::seconds(2));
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

int initialize_mpi() {
  setenv("MPICH_MAX_THREAD_SAFETY", "multiple", 0);  // Cray's gives less by default
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &provided);
  return provided;
}

/// Alone, Open MPI would start a daemon, which takes most of a short command's time. It also makes
/// a session folder, which all lone processes would share, and which a killed one would leave.
int initialize_mpi_alone() {
  const std::string usual(environment_text("TMPDIR"));
  std::string folder = (usual.empty() ? "/tmp" : usual) + "/sparsedist.XXXXXX";
  setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);
  setenv("OMPI_MCA_pml", "ob1", 0);  // nor need it probe the networks
  setenv("OMPI_MCA_btl", "self", 0);
  if (!mkdtemp(folder.data())) return initialize_mpi();
  setenv("TMPDIR", folder.c_str(), 1);
  const int provided = initialize_mpi();
  usual.empty() ? unsetenv("TMPDIR") : setenv("TMPDIR", usual.c_str(), 1);
  std::error_code ignored;
  std::filesystem::remove_all(folder, ignored);
  return provided;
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
  const bool is_alone = !is_set("PMIX_RANK") && !is_set("PMI_RANK");
  const int launched = launched_processes();
  const int provided = is_alone ? initialize_mpi_alone() : initialize_mpi();
  if (provided < MPI_THREAD_MULTIPLE) refuse_to_start("this MPI lacks MPI_THREAD_MULTIPLE");

  int size = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (size == 1 && launched > 1 && !is_set("SPARSEDIST_TRUST_LAUNCHER")) {
    refuse_to_start(
        "each process is alone in its job; use the mpirun of the MPI that sparsedist was built "
        "with, or an srun --mpi that this MPI supports");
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
  MPI_Abort(MPI_COMM_WORLD, static_cast<int>(status));
  exit_now(status);
}

void ignore_termination() { std::signal(SIGTERM, SIG_IGN); }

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
