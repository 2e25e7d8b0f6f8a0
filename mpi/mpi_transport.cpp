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
  MpiTransport(World& world, bool shares_memory)
      : world_(world),
        shares_memory_(shares_memory),
        comms_{Communicator(world), Communicator(world), Communicator(world)} {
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
    operation.shared = memory_holding(values);
    std::int64_t senders = 0;
    for (int peer = 0; peer < size_; ++peer) {
      if (peer != rank_ && !in_place(operation, peer)) senders = peer + (peer < rank_);
    }
    operation.addends.reset(std::ssize(slice(values, rank_)) * senders);
    exchange_floats(
        operation, [&](int peer) { return slice(values, peer); },
        [&](int peer) { return addend(operation, peer); });
    return request;
  }

  std::shared_ptr<NodeMemory> share(std::size_t own_bytes) override {
    auto memory = shares_memory_ ? NodeMemory::create(world_, own_bytes) : nullptr;
    std::erase_if(shared_, [](const auto& one) { return one.expired(); });
    if (memory) shared_.push_back(memory);
    return memory;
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
    std::span<float> unsummed;           ///< an all-reduce's values, during its first round
    PinnedBuffer<float> addends;         ///< the other ranks' values for our slice
    std::shared_ptr<NodeMemory> shared;  ///< if it holds the values
    std::vector<std::byte> signals;      ///< a byte from each rank, in place of shared values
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

  /// Likewise, but a rank that shares the values gets only a signal.
  template <class Outgoing, class Incoming>
  void exchange_floats(Operation& operation, Outgoing outgoing, Incoming incoming) {
    operation.signals.resize(size_);
    const auto signal = [&](int rank) { return Block(&operation.signals[rank], 1); };
    exchange(
        operation,
        [&](int peer) {
          return in_place(operation, peer) ? signal(rank_) : std::as_writable_bytes(outgoing(peer));
        },
        [&](int peer) {
          return in_place(operation, peer) ? signal(peer) : std::as_writable_bytes(incoming(peer));
        });
  }

  bool advance(Operation& operation) {
    if (!operation.messages.done()) return false;
    if (operation.unsummed.empty()) return true;
    sum_and_share(operation);
    return operation.messages.done();
  }

  void sum_and_share(Operation& operation) {
    const std::span<float> values = operation.unsummed, sums = slice(values, rank_);
    constexpr std::size_t piece = 2048;  // which stays in the first cache until it is handed out
    for (std::size_t first = 0; first < sums.size(); first += piece) {
      const std::size_t end = std::min(first + piece, sums.size());
      for (int peer = 0; peer < size_; ++peer) {
        if (peer == rank_) continue;
        const std::span<const float> other = addend(operation, peer);
        for (std::size_t i = first; i < end; ++i) sums[i] += other[i];
      }
      for (int peer = 0; peer < size_; ++peer) {
        if (peer != rank_ && in_place(operation, peer))
          std::copy_n(&sums[first], end - first, &addend(operation, peer)[first]);
      }
    }
    ++operation.tag;
    exchange_floats(
        operation, [&](int) { return sums; }, [&](int peer) { return slice(values, peer); });
    operation.unsummed = {};
    operation.shared.reset();
  }

  std::shared_ptr<NodeMemory> memory_holding(std::span<float> values) const {
    const auto* start = reinterpret_cast<const std::byte*>(values.data());
    for (const auto& weak : shared_) {
      auto memory = weak.lock();
      const Block own = memory ? memory->of(rank_) : Block();
      if (std::less_equal()(own.data(), start) && std::less()(start, own.data() + own.size()))
        return memory;
    }
    return nullptr;
  }

  static bool in_place(const Operation& operation, int peer) {
    return operation.shared && !operation.shared->of(peer).empty();
  }

  std::span<float> slice(std::span<float> values, int rank) const {
    const std::size_t begin = values.size() * rank / size_;
    return values.subspan(begin, values.size() * (rank + 1) / size_ - begin);
  }

  std::span<float> addend(Operation& operation, int peer) const {
    const std::span<float> own = slice(operation.unsummed, rank_);
    const std::size_t length = own.size();
    if (in_place(operation, peer)) {
      const auto start = [&](int rank) {
        return reinterpret_cast<float*>(operation.shared->of(rank).data());
      };
      return {start(peer) + (own.data() - start(rank_)), length};
    }
    return operation.addends.span().subspan(length * (peer < rank_ ? peer : peer - 1), length);
  }

  World& world_;
  bool shares_memory_;
  std::vector<std::weak_ptr<NodeMemory>> shared_;
  const int rank_ = world_.rank();
  const int size_ = world_.size();
  std::array<Communicator, channel_count> comms_;
  std::array<int, channel_count> next_tags_{};
  OperationPool<Operation> operations_{16};  // a pipeline has fewer lanes, each with one at a time
};

}  // namespace

std::unique_ptr<Transport> make_mpi_transport(World& world, bool shares_memory) {
  return std::make_unique<MpiTransport>(world, shares_memory);
}

}  // namespace sparsedist
