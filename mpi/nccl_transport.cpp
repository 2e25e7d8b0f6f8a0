#include "mpi/nccl_transport.hpp"

#include <nccl.h>

#include <array>

#include "mpi/collectives.hpp"
#include "mpi/environment.hpp"

namespace sparsedist {
namespace {

using NcclComms = std::array<ncclComm_t, channel_count>;

void check_nccl(ncclResult_t result) {
  if (result == ncclSuccess || result == ncclInProgress) return;
  const std::string_view detail = ncclGetLastError(nullptr);
  throw Error("NCCL failed: {}{}{}", ncclGetErrorString(result), detail.empty() ? "" : ": ",
              detail);
}

/// Whether the communicator's last call has taken effect. Throws its asynchronous error.
bool is_settled(ncclComm_t comm) {
  ncclResult_t state = ncclSuccess;
  check_nccl(ncclCommGetAsyncError(comm, &state));
  check_nccl(state);
  return state == ncclSuccess;
}

/// Calls `enqueue` within a group. One left open by an error would swallow the aborts.
template <class Enqueue>
ncclResult_t in_group(const Enqueue& enqueue) {
  check_nccl(ncclGroupStart());
  try {
    enqueue();
  } catch (const Error&) {
    ncclGroupEnd();
    throw;
  }
  return ncclGroupEnd();
}

/// Together, since freeing one communicator waits for the kernels of the others.
void abort_all(NcclComms& comms) {
  ncclGroupStart();
  for (ncclComm_t& comm : comms) {
    if (comm) ncclCommAbort(std::exchange(comm, nullptr));
  }
  ncclGroupEnd();
}

class NcclTransport final : public Transport {
 public:
  explicit NcclTransport(World& world) : world_(world) {
    int version = 0;
    check_nccl(ncclGetVersion(&version));
    if (version < NCCL_VERSION(2, 26, 0))
      throw Error("NCCL {}.{} is too old; load 2.26 or later", version / 10000,
                  version / 100 % 100);
    world_.on_abort([comms = comms_] { abort_all(*comms); });
    for (ncclComm_t& comm : *comms_) connect(comm);
    world_.attach(*this);
  }

  ~NcclTransport() override {
    world_.detach(*this);
    // While an exception unwinds, the abort waits until the job's message is out: the errors that
    // it causes on other ranks would otherwise compete with the real one.
    if (std::uncaught_exceptions() > 0) return;
    try {
      for (ncclComm_t& comm : *comms_) {
        settle(comm, ncclCommFinalize(comm));
        check_nccl(ncclCommDestroy(std::exchange(comm, nullptr)));
      }
    } catch (const Error& error) {
      world_.fail(error);
    }
  }

  std::string_view name() const override { return "nccl"; }

  Request all_to_all(Channel channel, Stream stream, std::span<const Block> send,
                     std::span<const Block> receive) override {
    const Block from = send[world_.rank()], to = receive[world_.rank()];
    if (from.data() != to.data()) copy_bytes(stream, to.data(), from.data(), from.size());

    return launch(channel, stream, [&](ncclComm_t comm, cudaStream_t on) {
      return in_group([&] {
        for (int peer = 0; peer < world_.size(); ++peer) {
          if (peer == world_.rank()) continue;
          // Sizes match pairwise, so both sides skip the same empty blocks.
          const Block out = send[peer], in = receive[peer];
          if (!out.empty()) check_nccl(ncclSend(out.data(), out.size(), ncclUint8, peer, comm, on));
          if (!in.empty()) check_nccl(ncclRecv(in.data(), in.size(), ncclUint8, peer, comm, on));
        }
      });
    });
  }

  Request all_reduce(Channel channel, Stream stream, std::span<float> values) override {
    if (values.empty()) return {};
    return launch(channel, stream, [&](ncclComm_t comm, cudaStream_t on) {
      return ncclAllReduce(values.data(), values.data(), values.size(), ncclFloat, ncclSum, comm,
                           on);
    });
  }

  bool finish(Request) override { return true; }

  void progress() override {
    for (ncclComm_t comm : *comms_) is_settled(comm);
  }

 private:
  void connect(ncclComm_t& comm) {
    ncclUniqueId id{};
    if (world_.is_root()) check_nccl(ncclGetUniqueId(&id));
    broadcast(world_, id);
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0;  // a blocking call could be neither timed out nor safely aborted
    const ncclResult_t result =
        ncclCommInitRankConfig(&comm, world_.size(), id, world_.rank(), &config);
    settle(comm, result);
  }

  template <class Enqueue>
  Request launch(Channel channel, Stream stream, Enqueue enqueue) {
    ncclComm_t comm = (*comms_)[static_cast<std::size_t>(channel)];
    if (one_at_a_time_) last_launch_.block(stream);
    // This waits until the work is in the stream, not until it is done.
    settle(comm, enqueue(comm, static_cast<cudaStream_t>(stream.handle)));
    if (one_at_a_time_) last_launch_.record(stream);
    return {};
  }

  void settle(ncclComm_t comm, ncclResult_t result) {
    check_nccl(result);
    world_.wait([&] { return is_settled(comm); });
  }

  World& world_;
  std::shared_ptr<NcclComms> comms_ = std::make_shared<NcclComms>();  ///< the abort may outlive us
  /// Unless NCCL itself keeps the kernels of different communicators from deadlocking.
  const bool one_at_a_time_ = environment_text("NCCL_LAUNCH_ORDER_IMPLICIT") != "1";
  Event last_launch_;
};

}  // namespace

std::unique_ptr<Transport> make_nccl_transport(World& world) {
  return std::make_unique<NcclTransport>(world);
}

}  // namespace sparsedist
