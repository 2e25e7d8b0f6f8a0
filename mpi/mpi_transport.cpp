#include "mpi/mpi_transport.hpp"

#include <array>
#include <cstring>

#include "mpi/buffer.hpp"
#include "mpi/communicator.hpp"
#include "mpi/messages.hpp"
#include "mpi/operation_pool.hpp"
#include "mpi/world.hpp"

namespace sparsedist {
namespace {

/// Built on sends and receives. MPI's own non-blocking collectives allocate on every call, count in
/// ints, and promise no order of additions.
class MpiTransport final : public Transport {
 public:
  explicit MpiTransport(World& world)
      : world_(world), comms_{Communicator(world), Communicator(world), Communicator(world)} {
    for (Operation& operation : operations_) operation.messages.reserve(2 * size_);
    world_.attach(*this);
  }
  ~MpiTransport() override { world_.detach(*this); }

  std::string_view name() const override { return "mpi"; }

  Request all_to_all(Channel channel, Stream, std::span<const Block> send,
                     std::span<const Block> receive) override {
    const Request request = start(channel);
    exchange(
        operations_[request], [&](int peer) { return send[peer]; },
        [&](int peer) { return receive[peer]; });
    const Block from = send[rank_], to = receive[rank_];
    if (!from.empty() && from.data() != to.data()) std::memcpy(to.data(), from.data(), from.size());
    return request;
  }

  /// Each rank sums one slice of everyone's values, and then hands that slice to everyone.
  Request all_reduce(Channel channel, Stream, std::span<float> values) override {
    const Request request = start(channel, values.size());
    if (size_ == 1) return request;
    Operation& operation = operations_[request];
    operation.unsummed = values;
    operation.addends.reset(std::ssize(slice(values, rank_)) * (size_ - 1));
    exchange(
        operation, [&](int peer) { return std::as_bytes(slice(values, peer)); },
        [&](int peer) { return std::as_writable_bytes(addend(operation, peer)); });
    return request;
  }

  bool finish(Request request) override {
    if (!advance(operations_[request])) return false;
    operations_.release(request);
    return true;
  }

  void progress() override {
    for (Operation& operation : operations_) {
      if (operation.in_use) advance(operation);
    }
  }

 private:
  struct Operation {
    bool in_use = false;
    MPI_Comm comm = MPI_COMM_NULL;
    int tag = 0;
    std::size_t floats = 0;  ///< that it last summed
    Messages messages;
    std::span<float> unsummed;    ///< an all-reduce's values, during its first round
    PinnedBuffer<float> addends;  ///< the other ranks' values for our slice
  };

  /// A step's two all-reduces each keep to one operation, so that timing never makes a buffer grow.
  Request acquire(std::size_t floats) {
    const auto has_summed = [](const Operation& one) { return one.floats > 0; };
    const bool recycles = floats > 0 && std::ranges::count_if(operations_, has_summed) >= 2 &&
                          std::ranges::count(operations_, floats, &Operation::floats) == 0;
    const Request request = operations_.acquire(
        [&](const Operation& one) { return recycles ? has_summed(one) : one.floats == floats; });
    operations_[request].floats = floats;
    return request;
  }

  Request start(Channel channel, std::size_t floats = 0) {
    constexpr int tag_count = 1 << 15;  // the least that MPI guarantees
    const Request request = acquire(floats);
    const auto index = static_cast<std::size_t>(channel);
    operations_[request].comm = comms_[index].get();
    // Second rounds start in any order, so each round of each operation has its own tag.
    operations_[request].tag = next_tags_[index] = (next_tags_[index] + 2) % tag_count;
    return request;
  }

  /// Each rank starts at its neighbour, so that they do not all send to one rank at once.
  template <class Outgoing, class Incoming>
  void exchange(Operation& operation, Outgoing outgoing, Incoming incoming) {
    for (int distance = 1; distance < size_; ++distance) {
      const int peer = (rank_ + size_ - distance) % size_;
      operation.messages.receive(incoming(peer), peer, operation.tag, operation.comm);
    }
    for (int distance = 1; distance < size_; ++distance) {
      const int peer = (rank_ + distance) % size_;
      operation.messages.send(outgoing(peer), peer, operation.tag, operation.comm);
    }
  }

  bool advance(Operation& operation) {
    if (!operation.messages.done()) return false;
    if (operation.unsummed.empty()) return true;
    sum_and_share(operation);
    return operation.messages.done();
  }

  void sum_and_share(Operation& operation) {
    const std::span<float> values = operation.unsummed, sums = slice(values, rank_);
    for (int peer = 0; peer < size_; ++peer) {
      if (peer == rank_) continue;
      const std::span<const float> other = addend(operation, peer);
      for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += other[i];
    }
    operation.unsummed = {};
    ++operation.tag;
    exchange(
        operation, [&](int) { return std::as_bytes(sums); },
        [&](int peer) { return std::as_writable_bytes(slice(values, peer)); });
  }

  std::span<float> slice(std::span<float> values, int rank) const {
    const std::size_t begin = values.size() * rank / size_;
    return values.subspan(begin, values.size() * (rank + 1) / size_ - begin);
  }

  std::span<float> addend(Operation& operation, int peer) const {
    const std::size_t length = slice(operation.unsummed, rank_).size();
    return operation.addends.span().subspan(length * (peer < rank_ ? peer : peer - 1), length);
  }

  World& world_;
  const int rank_ = world_.rank();
  const int size_ = world_.size();
  std::array<Communicator, channel_count> comms_;
  std::array<int, channel_count> next_tags_{};
  OperationPool<Operation> operations_{16};  // a pipeline has fewer lanes, each with one at a time
};

}  // namespace

std::unique_ptr<Transport> make_mpi_transport(World& world) {
  return std::make_unique<MpiTransport>(world);
}

}  // namespace sparsedist
