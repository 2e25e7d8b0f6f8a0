// A test double of NCCL, over MPI and the double of the CUDA runtime. It enforces NCCL's rules:
//
// - every rank joins with the same id and a GPU of its own;
// - buffers are device memory, and counts match pairwise;
// - operations come in one order on all ranks, across communicators;
// - a non-blocking call takes effect only once it has been polled to its end;
// - communicators are aborted together, in a group.
//
// On the rank named by DOUBLE_NCCL_FAILS, the first operation meets an asynchronous error. With
// DOUBLE_NCCL_BLOCKS=1, every call waits for the other ranks, as NCCL's first connections do.

#include <fmt/format.h>
#include <mpi.h>
#include <nccl.h>

#include <cstdio>
#include <cstring>
#include <map>
#include <memory>
#include <vector>

#include "mpi/messages.hpp"
#include "tests/doubles/cuda_double.hpp"
#include "tests/doubles/device_memory.hpp"

struct ncclComm {
  int number = 0;
  int rank = 0;
  int size = 0;
  ncclResult_t error = ncclSuccess;
  int polls_left = 0;
  std::function<void()> effect;  ///< of the call in progress
  bool finalized = false;
};

namespace sparsedist::doubles {
namespace {

std::string last_message;

ncclResult_t misuse(const std::string& rule) {
  last_message = "test double: " + rule;
  return ncclInvalidUsage;
}

ncclResult_t defer(ncclComm_t comm, std::function<void()> effect) {
  if (comm->effect) return misuse("the communicator's last call is still in progress");
  if (comm->finalized) return misuse("the communicator is finalized");
  comm->effect = std::move(effect);
  comm->polls_left = 2;
  return ncclInProgress;
}

MPI_Comm wire() {
  static MPI_Comm comm = MPI_COMM_NULL;
  if (comm == MPI_COMM_NULL) MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  return comm;
}

/// A group of sends and receives, or an all-reduce. Each pair of ranks compares intents first.
class Operation {
 public:
  struct Intent {
    std::size_t comm, is_sum, sent_bytes, received_bytes;
  };
  struct Peer {
    std::span<std::byte> out, in;
    Intent ours, theirs;
    std::vector<float> addend;
  };

  ncclComm_t comm = nullptr;
  cudaStream_t stream = nullptr;
  std::map<int, Peer> peers;
  std::span<float> sums;

  bool advance() {
    if (comm->error != ncclSuccess || !messages_.done()) return false;
    switch (stage_++) {
      case 0:
        return exchange_intents(), false;
      case 1:
        return exchange_data(), false;
      default:
        return add_up(), true;
    }
  }

 private:
  void exchange_intents() {
    if (environment("DOUBLE_NCCL_FAILS") == std::to_string(comm->rank)) {
      last_message = "test double: the link went down";
      comm->error = ncclSystemError;
      return;
    }
    for (auto& [rank, peer] : peers) {
      peer.ours = {static_cast<std::size_t>(comm->number), !sums.empty(), peer.out.size(),
                   peer.in.size()};
      messages_.send(std::as_bytes(std::span(&peer.ours, 1)), rank, 0, wire());
      messages_.receive(std::as_writable_bytes(std::span(&peer.theirs, 1)), rank, 0, wire());
    }
  }

  void exchange_data() {
    for (auto& [rank, peer] : peers) {
      const Intent &ours = peer.ours, &theirs = peer.theirs;
      if (ours.comm != theirs.comm || ours.is_sum != theirs.is_sum) {
        comm->error = misuse("ranks issue operations in different orders");
      } else if (ours.sent_bytes != theirs.received_bytes ||
                 ours.received_bytes != theirs.sent_bytes) {
        comm->error = misuse("counts do not match pairwise");
      } else {
        messages_.send(peer.out, rank, 1, wire());
        messages_.receive(peer.in, rank, 1, wire());
      }
    }
  }

  void add_up() {
    for (std::size_t i = 0; i < sums.size(); ++i) {
      sums[i] = 0;
      for (const auto& [rank, peer] : peers) sums[i] += peer.addend[i];
    }
  }

  Messages messages_;
  int stage_ = 0;
};

std::shared_ptr<Operation> open_group;
Task reach_last_operation = [] { return true; };

/// An operation starts once the one issued before it is done, whatever their streams.
ncclResult_t start(const std::shared_ptr<Operation>& operation) {
  ++counts.launches;
  return defer(operation->comm, [operation] {
    reach_last_operation = enqueue(operation->stream, [operation, earlier = reach_last_operation] {
      return earlier() && operation->advance();
    });
  });
}

ncclResult_t add_to_group(std::span<std::byte> Operation::Peer::*side, const void* buffer,
                          size_t count, ncclDataType_t type, int peer, ncclComm_t comm,
                          cudaStream_t stream) {
  if (!open_group) return misuse("a send or receive outside a group can deadlock");
  if (type != ncclUint8) return misuse("only bytes are modelled");
  if (peer < 0 || peer >= comm->size) return misuse("no such peer");
  if (open_group->comm && (open_group->comm != comm || open_group->stream != stream)) {
    return misuse("a group spans communicators or streams");
  }
  std::byte* contents = device_contents(buffer, count);
  if (!contents) return misuse("a buffer is not device memory");
  open_group->comm = comm;
  open_group->stream = stream;
  open_group->peers[peer].*side = {contents, count};
  return ncclSuccess;
}

}  // namespace
}  // namespace sparsedist::doubles

using namespace sparsedist::doubles;

const char* ncclGetLastError(ncclComm_t) { return last_message.c_str(); }

const char* ncclGetErrorString(ncclResult_t result) {
  return result == ncclInvalidUsage ? "invalid usage" : "unhandled system error";
}

ncclResult_t ncclGetVersion(int* version) {
  *version = NCCL_VERSION_CODE;
  return ncclSuccess;
}

ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  static int ids_made = 0;
  std::snprintf(id->internal, sizeof id->internal, "%d by rank %d", ++ids_made, world_rank());
  return ncclSuccess;
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t* comm, int size, ncclUniqueId id, int rank,
                                    ncclConfig_t* config) {
  if (config->blocking != 0) return misuse("a blocking communicator cannot be aborted safely");
  if (!current_gpu()) return misuse("no device was set");
  if (rank != world_rank()) return misuse("the rank is not MPI's");

  struct Member {
    ncclUniqueId id;
    char gpu[64];
  };
  std::vector<Member> members(size);
  members[rank].id = id;
  std::snprintf(members[rank].gpu, sizeof Member::gpu, "%c on %s", current_gpu(),
                environment("NCCL_HOSTID").c_str());
  MPI_Allgather(MPI_IN_PLACE, 0, MPI_BYTE, members.data(), sizeof(Member), MPI_BYTE, wire());
  for (int other = 0; other < size; ++other) {
    if (!id.internal[0] || std::strcmp(members[other].id.internal, id.internal) != 0) {
      return misuse("ranks do not hold the same id");
    }
    if (other != rank && std::strcmp(members[other].gpu, members[rank].gpu) == 0) {
      return misuse("Duplicate GPU detected");
    }
  }
  *comm = new ncclComm{.number = std::atoi(id.internal), .rank = rank, .size = size};
  return defer(*comm, [] {});
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t* state) {
  if (comm->effect && --comm->polls_left == 0) std::exchange(comm->effect, nullptr)();
  static const bool blocks = environment("DOUBLE_NCCL_BLOCKS") == "1";
  const bool is_busy = comm->effect || (blocks && !reach_last_operation());
  *state = is_busy && comm->error == ncclSuccess ? ncclInProgress : comm->error;
  return ncclSuccess;
}

ncclResult_t ncclGroupStart() {
  if (open_group) violate("a group was left open");
  open_group = std::make_shared<Operation>();
  return ncclSuccess;
}

ncclResult_t ncclSend(const void* buffer, size_t count, ncclDataType_t type, int peer,
                      ncclComm_t comm, cudaStream_t stream) {
  return add_to_group(&Operation::Peer::out, buffer, count, type, peer, comm, stream);
}

ncclResult_t ncclRecv(void* buffer, size_t count, ncclDataType_t type, int peer, ncclComm_t comm,
                      cudaStream_t stream) {
  return add_to_group(&Operation::Peer::in, buffer, count, type, peer, comm, stream);
}

ncclResult_t ncclGroupEnd() {
  const auto group = std::exchange(open_group, nullptr);
  if (!group) return misuse("no group is open");
  return group->comm ? start(group) : ncclSuccess;
}

ncclResult_t ncclAllReduce(const void* from, void* to, size_t count, ncclDataType_t type,
                           ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream) {
  if (type != ncclFloat || op != ncclSum) return misuse("only sums of floats are modelled");
  const size_t bytes = count * sizeof(float);
  std::byte *terms = device_contents(from, bytes), *sums = device_contents(to, bytes);
  if (!terms || !sums) return misuse("a buffer is not device memory");

  const auto operation = std::make_shared<Operation>();
  operation->comm = comm;
  operation->stream = stream;
  operation->sums = {reinterpret_cast<float*>(sums), count};
  for (int rank = 0; rank < comm->size; ++rank) {
    Operation::Peer& peer = operation->peers[rank];
    peer.addend.resize(count);
    peer.out = {terms, bytes};
    peer.in = std::as_writable_bytes(std::span(peer.addend));
  }
  return start(operation);
}

ncclResult_t ncclCommFinalize(ncclComm_t comm) {
  return defer(comm, [comm] {
    cudaDeviceSynchronize();
    comm->finalized = true;
  });
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
  if (!comm->finalized) return misuse("the communicator is not finalized");
  delete comm;
  return ncclSuccess;
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
  if (!open_group) violate("an abort outside a group waits for the other communicators' kernels");
  fmt::print("rank {} aborted communicator {}\n", comm->rank, comm->number);
  std::fflush(stdout);
  return ncclSuccess;
}
