#include "mpi/world.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <new>
#include <optional>
#include <thread>

#include "mpi/backend.hpp"
#include "mpi/collectives.hpp"
#include "mpi/launcher.hpp"
#include "mpi/transport.hpp"
#include "mpi/watchdog.hpp"

namespace sparsedist {
namespace {

using namespace std::chrono_literals;

/// Blocks, because the watchdog needs the names before it can guard any wait.
std::vector<std::string> gather_hosts(const Communicator& comm, const std::string& host) {
  constexpr int width = 256;
  std::vector<std::array<char, width>> names(comm.size());
  host.copy(names[comm.rank()].data(), width - 1);
  MPI_Allgather(MPI_IN_PLACE, 0, MPI_CHAR, names.data(), width, MPI_CHAR, comm.get());
  std::vector<std::string> hosts;
  hosts.reserve(names.size());
  for (const auto& name : names) hosts.emplace_back(name.data());
  return hosts;
}

int lowest_rank_on_node(const Communicator& comm) {
  MPI_Comm node = MPI_COMM_NULL;
  MPI_Comm_split_type(comm.get(), MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  int rank = comm.rank();
  MPI_Bcast(&rank, 1, MPI_INT, 0, node);
  MPI_Comm_free(&node);
  return rank;
}

Failure failure_from(const std::exception& error) {
  if (const auto* ours = dynamic_cast<const Error*>(&error)) {
    return {.status = ours->status(), .cause = error.what()};
  }
  return {.cause = dynamic_cast<const std::bad_alloc*>(&error) ? "out of memory" : error.what()};
}

}  // namespace

struct World::State {
  Communicator messages;
  Communicator outcomes;
  const int rank = messages.rank();
  const int size = messages.size();
  const Placement local = local_placement();
  Activity activity;
  Watchdog watchdog{activity, gather_hosts(messages, local.host)};

  std::vector<Placement> placements;
  bool crowded = false;
  std::vector<Transport*> transports;
  Watchdog::LastActs last_acts;
  std::optional<Failure> shared_failure;  ///< the last that share_outcome threw

  int exchanging = 0;

  void expect_no_exchanges() const {
    if (exchanging > 0) throw Error("a pipeline must be flushed before the ranks' hosts can talk");
  }

  void note_progress() {  // one thread writes, so no locked instruction is needed
    constexpr auto relaxed = std::memory_order_relaxed;
    activity.progress.store(activity.progress.load(relaxed) + 1, relaxed);
  }
};

World::World() {
  {
    const Deadline deadline(Activity().timeout_seconds, "start");
    start_mpi();
    state_ = std::make_unique<State>();
  }
  try {
    place_ranks();
  } catch (const std::exception& error) {
    fail(error);
  }
}

void World::place_ranks() {
  Placement own = state_->local;
  own.node = lowest_rank_on_node(state_->messages);
  auto& all = state_->placements = all_gather(*this, own);
  for (int r = 0, nodes = 0; r < size(); ++r) {
    all[r].node = all[r].node == r ? nodes++ : all[all[r].node].node;
  }

  own = all[rank()];
  const double share = core_share(all, rank());
  own.threads = choose_threads(share);
  own.device = claim_device(*this);
  state_->crowded = share < own.threads;
  all = all_gather(*this, own);
}

World::~World() {
  if (std::uncaught_exceptions() > 0) fail(Status::failed, "an exception was not handled");
  on_failure(nullptr);
  enter_phase("finishing");
  barrier();
  const Deadline deadline(std::max(state_->activity.timeout_seconds.load(), silence_seconds),
                          "finish");
  state_.reset();
  MPI_Finalize();
}

int World::rank() const { return state_->rank; }
int World::size() const { return state_->size; }
const std::vector<Placement>& World::placements() const { return state_->placements; }

void World::set_timeout(std::chrono::duration<double> timeout) {
  state_->note_progress();
  state_->activity.timeout_seconds = timeout.count();
}

void World::enter_phase(const char* phase) {
  state_->activity.phase.store(phase, std::memory_order_release);
  state_->note_progress();
}

void World::poll() {
  if (state_->activity.waits == 0) state_->note_progress();
  if (state_->watchdog.job_is_ending()) state_->watchdog.await_end(state_->last_acts);
  for (Transport* transport : state_->transports) transport->progress();
}

World::Waiting::Waiting(World& world) : world_(world), start_(std::chrono::steady_clock::now()) {
  ++world_.state_->activity.waits;
}

World::Waiting::~Waiting() {
  if (--world_.state_->activity.waits == 0) world_.state_->note_progress();
}

void World::Waiting::pause() {
  world_.poll();
  // Spin while the answer is likely to come at once, unless that keeps a peer off the core.
  const auto waited = std::chrono::steady_clock::now() - start_;
  if (waited > 50ms) {
    std::this_thread::sleep_for(50us);
  } else if (world_.state_->crowded || waited > 200us) {
    std::this_thread::yield();
  }
}

World::Exchanging::Exchanging(World& world) : world_(world) { ++world_.state_->exchanging; }
World::Exchanging::~Exchanging() { --world_.state_->exchanging; }

void World::fail(Status status, const std::string& message) {
  const auto& shared = state_->shared_failure;
  state_->watchdog.report(shared && shared->cause == message
                              ? *shared
                              : Failure{status, rank(), state_->activity.phase.load(), message});
  state_->watchdog.await_end(state_->last_acts);
}

void World::fail(const std::exception& error) {
  const Failure failure = failure_from(error);
  fail(failure.status, failure.cause);
}

void World::on_failure(std::function<void(Status, const std::string&)> hook) {
  state_->last_acts.on_reporter = std::move(hook);
}

void World::on_abort(std::function<void()> step) {
  state_->last_acts.on_every_rank.push_back(std::move(step));
}

void World::share_outcome(const std::exception_ptr& error) {
  if (!error) state_->expect_no_exchanges();
  Failure failure;
  try {
    if (error) std::rethrow_exception(error);
  } catch (const std::exception& thrown) {
    failure = failure_from(thrown);
    failure.rank = rank();
    failure.phase = state_->activity.phase;
  }

  int lowest_failed = error ? rank() : size();
  Messages vote;
  MPI_Iallreduce(MPI_IN_PLACE, &lowest_failed, 1, MPI_INT, MPI_MIN, state_->outcomes.get(),
                 vote.add());
  const auto patience = std::chrono::steady_clock::now() + 2s;
  wait([&] {
    if (vote.done()) return true;
    if (error && std::chrono::steady_clock::now() > patience) fail(failure.status, failure.cause);
    return false;
  });
  if (lowest_failed == size()) return;

  sparsedist::broadcast(*this, failure, lowest_failed);
  state_->shared_failure = failure;
  if (failure.status == Status::bad_input) throw InputError("{}", failure.cause);
  throw Error("{}", failure.cause);
}

void World::send(int to, std::span<const std::byte> bytes) {
  state_->expect_no_exchanges();
  const std::size_t length = bytes.size();
  Messages messages;
  messages.send(std::as_bytes(std::span(&length, 1)), to, 0, state_->messages.get());
  messages.send(bytes, to, 0, state_->messages.get());
  wait([&] { return messages.done(); });
}

Bytes World::receive(int from) {
  state_->expect_no_exchanges();
  Messages messages;
  const auto fill = [&](std::span<std::byte> bytes) {
    messages.receive(bytes, from, 0, state_->messages.get());
    wait([&] { return messages.done(); });
  };
  std::size_t length = 0;
  fill(std::as_writable_bytes(std::span(&length, 1)));
  Bytes bytes(length);
  fill(bytes);
  return bytes;
}

void World::broadcast(Bytes& bytes, int root) {
  // A binomial tree, over the ranks counted from the root.
  const int position = (rank() - root + size()) % size();
  for (int stride = 1; stride < size(); stride *= 2) {
    if (position < stride && position + stride < size()) {
      send((rank() + stride) % size(), bytes);
    } else if (position >= stride && position < 2 * stride) {
      bytes = receive((rank() - stride + size()) % size());
    }
  }
}

void World::barrier() {
  state_->expect_no_exchanges();
  Messages messages;
  MPI_Ibarrier(state_->messages.get(), messages.add());
  wait([&] { return messages.done(); });
}

void World::attach(Transport& transport) { state_->transports.push_back(&transport); }
void World::detach(Transport& transport) { std::erase(state_->transports, &transport); }

std::vector<std::pair<std::string, std::string>> communication_library_versions() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  auto versions = device_library_versions();
  versions.emplace(versions.begin(), "mpi",
                   std::string(text.data(), std::strcspn(text.data(), ",\n")));
  return versions;
}

}  // namespace sparsedist
