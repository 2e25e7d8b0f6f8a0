// Usage: with_device COMMAND...
//
// Runs the command, or reports it as skipped if this build has no device to run on.

#include <unistd.h>

#include <cstdio>

#include "mpi/device.hpp"

int main(int, char** argv) {
  if (!sparsedist::has_device()) {
    std::puts("skipped: this test needs a GPU");
    return 77;
  }
  execvp(argv[1], argv + 1);
  std::perror(argv[1]);
  return 1;
}
