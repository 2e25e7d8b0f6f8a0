// Usage: misbehave WHAT RANK WHERE [TIMEOUT]
//
// One rank (or with RANK -1, every rank) does WHAT, while the others are in the place WHERE.
// failures_test.py checks how the job ends.

#include <mpi.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <thread>

#include "mpi/buffer.hpp"
#include "mpi/run_on_ranks.hpp"
#include "mpi/transport.hpp"

namespace sparsedist {
namespace {

using namespace std::chrono_literals;

void misbehave(World& world, std::string_view what) {
  world.enter_phase("dense_backward");
  if (what == "bad_input") throw InputError("data.csv:7: not a number");
  if (what == "throw") throw std::runtime_error("disk on fire");
  if (what == "kill") std::raise(SIGKILL);
  if (what == "hang") std::this_thread::sleep_for(1h);
  if (what == "stop") {
    std::this_thread::sleep_for(1s);  // a heartbeat carries the phase out
    std::raise(SIGSTOP);
  }
  if (what == "work") {
    for (int slice = 0; slice < 50; ++slice) {
      std::this_thread::sleep_for(100ms);
      world.poll();
    }
  }
}

void run(World& world, std::string_view what, int culprit, std::string_view where) {
  const auto transport = make_transport(world);
  const OwnedStream stream;
  DeviceBuffer<float> values(1 << 20);
  zero_bytes(stream.get(), values.data(), values.bytes());

  world.enter_phase("dense_forward");
  if (culprit < 0 || culprit == world.rank()) misbehave(world, what);
  if (where == "failing" && culprit != world.rank()) {
    std::this_thread::sleep_for(2s);
    throw InputError("data.csv:9: not a number");
  }
  if (where == "blocking") MPI_Barrier(MPI_COMM_WORLD);  // as parallel HDF5 does
  if (where == "exchange") {
    const bool errs = culprit == world.rank();
    const Channel channel = errs && what == "reorder" ? Channel::ids : Channel::dense;
    const auto terms = values.span().subspan(errs && what == "miscount" ? 1 : 0);
    const Request sum = transport->all_reduce(channel, stream.get(), terms);
    world.wait([&] { return transport->finish(sum); });
    world.wait([&] { return is_idle(stream.get()); });
  }
}

}  // namespace
}  // namespace sparsedist

int main(int argc, char** argv) {
  using namespace sparsedist;
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  World world;
  fmt::print("pid {} on {}\n", getpid(), world.placement().device);
  std::fflush(stdout);
  world.on_failure([&](Status status, const std::string&) {
    fmt::print("hook on rank {} with status {}\n", world.rank(), static_cast<int>(status));
  });
  try {
    world.barrier();
    if (arguments.size() > 3) world.set_timeout(std::chrono::seconds(std::stoi(arguments[3])));
    run_on_ranks(world,
                 [&] { run(world, arguments.at(0), std::stoi(arguments.at(1)), arguments.at(2)); });
  } catch (const std::exception& error) {
    world.fail(error);
  }
}
