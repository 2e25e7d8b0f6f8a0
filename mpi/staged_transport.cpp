#include "mpi/staged_transport.hpp"

#include <optional>
#include <vector>

#include "mpi/buffer.hpp"
#include "mpi/mpi_transport.hpp"
#include "mpi/operation_pool.hpp"
#include "mpi/world.hpp"

namespace sparsedist {
namespace {

/// Blocks of pinned memory that stand in for blocks of device memory.
struct HostBlocks {
  PinnedBuffer<std::byte> memory;
  std::vector<Block> host;
  std::vector<Block> device;

  /// The block at `skipped` gets no stand-in.
  void mirror(std::span<const Block> blocks, std::optional<int> skipped = {}) {
    device.assign(blocks.begin(), blocks.end());
    if (skipped) device[*skipped] = {};
    std::int64_t bytes = 0;
    for (const Block block : device) bytes += std::ssize(block);
    memory.reset(bytes);
    host.clear();
    for (std::byte* next = memory.data(); const Block block : device) {
      host.emplace_back(std::exchange(next, next + block.size()), block.size());
    }
  }

  void download(Stream stream) const {
    for (std::size_t i = 0; i < host.size(); ++i) {
      copy_bytes(stream, host[i].data(), device[i].data(), host[i].size());
    }
  }

  void upload(Stream stream) const {
    for (std::size_t i = 0; i < host.size(); ++i) {
      copy_bytes(stream, device[i].data(), host[i].data(), host[i].size());
    }
  }
};

class StagedTransport final : public Transport {
 public:
  explicit StagedTransport(World& world) : world_(world), mpi_(make_mpi_transport(world)) {
    world_.attach(*this);
  }
  ~StagedTransport() override { world_.detach(*this); }

  std::string_view name() const override { return "mpi"; }

  Request all_to_all(Channel channel, Stream stream, std::span<const Block> send,
                     std::span<const Block> receive) override {
    const Block from = send[world_.rank()], to = receive[world_.rank()];
    if (from.data() != to.data()) copy_bytes(stream, to.data(), from.data(), from.size());
    const Request request = operations_.acquire();
    operations_[request].outgoing.mirror(send, world_.rank());
    operations_[request].incoming.mirror(receive, world_.rank());
    return stage(request, channel, stream, false);
  }

  Request all_reduce(Channel channel, Stream stream, std::span<float> values) override {
    const Block block = std::as_writable_bytes(values);
    const Request request = operations_.acquire();
    operations_[request].outgoing.mirror({&block, 1});
    return stage(request, channel, stream, true);
  }

  bool finish(Request request) override {
    progress();
    Operation& operation = operations_[request];
    if (!operation.on_host || !mpi_->finish(*operation.on_host)) return false;
    (operation.is_sum ? operation.outgoing : operation.incoming).upload(operation.stream);
    operation.copied.record(operation.stream);
    operations_.release(request);
    return true;
  }

  /// Hands operations to MPI in the order of their starts, whichever stream gets there first.
  void progress() override {
    while (!downloading_.empty() && operations_[downloading_.front()].copied.reached()) {
      Operation& operation = operations_[downloading_.front()];
      downloading_.erase(downloading_.begin());
      const Block bytes = operation.outgoing.memory.span();
      const std::span floats(reinterpret_cast<float*>(bytes.data()), bytes.size() / sizeof(float));
      operation.on_host = operation.is_sum
                              ? mpi_->all_reduce(operation.channel, {}, floats)
                              : mpi_->all_to_all(operation.channel, {}, operation.outgoing.host,
                                                 operation.incoming.host);
    }
  }

 private:
  struct Operation {
    bool in_use = false;
    bool is_sum = false;
    Channel channel{};
    Stream stream;
    HostBlocks outgoing, incoming;
    Event copied;  ///< after the last copy to or from these blocks
    std::optional<Request> on_host;
  };

  Request stage(Request request, Channel channel, Stream stream, bool is_sum) {
    Operation& operation = operations_[request];
    operation.is_sum = is_sum;
    operation.channel = channel;
    operation.stream = stream;
    operation.on_host.reset();
    operation.copied.block(stream);  // their last use may still be uploading, on another stream
    operation.outgoing.download(stream);
    operation.copied.record(stream);
    downloading_.push_back(request);
    return request;
  }

  World& world_;
  OperationPool<Operation> operations_;
  std::vector<Request> downloading_;
  std::unique_ptr<Transport> mpi_;
};

}  // namespace

std::unique_ptr<Transport> make_staged_transport(World& world) {
  return std::make_unique<StagedTransport>(world);
}

}  // namespace sparsedist
