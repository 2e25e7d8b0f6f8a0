#include "apps/run/signals.hpp"

#include <semaphore.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <thread>

#include "io/files/whole_file.hpp"

namespace sparsedist {
namespace {

std::atomic<bool> can_stop = false;
std::atomic<bool> is_asked_to_stop = false;
std::atomic<int> fatal_signal = 0;
sem_t has_fatal_signal;

void on_signal(int number) {
  if (number == SIGUSR1 || (can_stop && !(number == SIGINT && is_asked_to_stop))) {
    is_asked_to_stop = true;
  } else {
    fatal_signal = number;
    sem_post(&has_fatal_signal);
  }
}

/// On a thread, since a handler may not remove a folder.
void die_tidily() {
  while (sem_wait(&has_fatal_signal) != 0) continue;
  remove_own_drafts();
  std::signal(fatal_signal, SIG_DFL);
  kill(getpid(), fatal_signal);
}

}  // namespace

void handle_signals() {
  sem_init(&has_fatal_signal, 0, 0);
  std::thread(die_tidily).detach();
  std::signal(SIGUSR1, on_signal);
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    if (std::signal(number, on_signal) == SIG_IGN) std::signal(number, SIG_IGN);  // as under nohup
  }
  // A closed log must not end a run, and a limit on file sizes should give an error to report.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
}

void stop_on_signals() { can_stop = true; }
bool stop_was_signalled() { return is_asked_to_stop; }

}  // namespace sparsedist
