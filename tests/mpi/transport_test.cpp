// Runs on real devices, and also against the test double of NCCL and CUDA.

#include "mpi/transport.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <deque>

#include "mpi/buffer.hpp"
#include "mpi/collectives.hpp"
#include "tests/test_world.hpp"

namespace sparsedist {
namespace {

/// Values that travel to the device and back in a stream's order, with no wait in between.
template <class T>
struct Mirrored {
  PinnedBuffer<T> host;
  DeviceBuffer<T> device;

  Mirrored(Stream stream, const std::vector<T>& values) : host(std::ssize(values)) {
    std::ranges::copy(values, host.data());
    device.assign(stream, host);
  }

  Block block() { return std::as_writable_bytes(device.span()); }

  std::vector<T> read(Stream stream) {
    host.assign(stream, device);
    test_world().wait([&] { return is_idle(stream); });
    return {host.data(), host.data() + host.size()};
  }
};

/// An all-to-all whose blocks are empty, small or large, by the pair of ranks and the round.
class UnevenExchange {
 public:
  UnevenExchange(Transport& transport, Channel channel, Stream stream, int round)
      : stream_(stream), round_(round) {
    std::vector<Block> send, receive;
    for (int peer = 0; peer < test_world().size(); ++peer) {
      send.push_back(sent_.emplace_back(stream, message(rank_, peer)).block());
      const std::vector<int> blank(message(peer, rank_).size(), -1);
      receive.push_back(received_.emplace_back(stream, blank).block());
    }
    request = transport.all_to_all(channel, stream, send, receive);
  }

  void check() {
    for (int peer = 0; peer < test_world().size(); ++peer) {
      EXPECT_TRUE(received_[peer].read(stream_) == message(peer, rank_))
          << "round " << round_ << ", from rank " << peer;
    }
  }

  Request request;

 private:
  std::vector<int> message(int from, int to) const {
    std::vector<int> values(std::array{0, 3, 50'000}[(from + 2 * to + round_) % 3]);
    for (int i = 0; int& value : values) value = ((i++ * 16 + round_) * 16 + from) * 16 + to;
    return values;
  }

  Stream stream_;
  int round_;
  int rank_ = test_world().rank();
  std::deque<Mirrored<int>> sent_, received_;
};

class Transports : public testing::TestWithParam<TransportKind> {
 protected:
  void finish(Request request) {
    world.wait([&] { return transport->finish(request); });
  }

  World& world = test_world();
  std::array<OwnedStream, 2> streams;
  Stream stream = streams[0].get();
  std::unique_ptr<Transport> transport = make_transport(world, GetParam());
};

TEST_P(Transports, AllToAllMovesUnevenAndEmptyBlocks) {
  for (int round = 0; round < 6; ++round) {
    UnevenExchange exchange(*transport, Channel::ids, stream, round);
    finish(exchange.request);
    exchange.check();
  }
}

TEST_P(Transports, ABlockAlreadyInPlaceStays) {
  Mirrored<int> own(stream, {1, 2, 3});
  std::vector<Block> blocks(world.size());
  blocks[world.rank()] = own.block();
  finish(transport->all_to_all(Channel::embeddings, stream, blocks, blocks));
  EXPECT_EQ(own.read(stream), (std::vector{1, 2, 3}));
}

TEST_P(Transports, AllReduceGivesEveryRankTheSameBitsEveryTime) {
  const auto term = [](int rank, int i) { return std::sin(static_cast<float>(7 * i + rank)); };
  for (const int count : {0, 1, 2, 40'001}) {
    std::vector<float> own(count);
    for (int i = 0; i < count; ++i) own[i] = term(world.rank(), i);
    const auto sum = [&] {
      Mirrored values(stream, own);
      finish(transport->all_reduce(Channel::dense, stream, values.device.span()));
      return values.read(stream);
    };
    const std::vector<float> sums = sum();
    for (const auto& again : all_gather(world, sum())) EXPECT_TRUE(again == sums);

    double worst = 0;
    for (int i = 0; i < count; ++i) {
      double error = sums[i];
      for (int rank = 0; rank < world.size(); ++rank) error -= term(rank, i);
      worst = std::max(worst, std::abs(error));
    }
    EXPECT_LT(worst, 1e-5);
  }
}

TEST_P(Transports, OperationsInFlightFinishInAnyOrder) {
  std::deque<UnevenExchange> exchanges;
  std::deque<Mirrored<float>> sums;
  std::vector<Request> requests;
  for (int round = 0; round < 6; ++round) {
    const auto channel = static_cast<Channel>(round % channel_count);
    const Stream lane = streams[round % 2].get();
    requests.push_back(exchanges.emplace_back(*transport, channel, lane, round).request);
    auto& values = sums.emplace_back(lane, std::vector(9'000, static_cast<float>(round)));
    requests.push_back(transport->all_reduce(channel, lane, values.device.span()));
  }
  if (world.rank() % 2 == 0) std::ranges::reverse(requests);
  for (const Request request : requests) finish(request);

  for (int round = 0; round < 6; ++round) {
    exchanges[round].check();
    EXPECT_TRUE(sums[round].read(streams[round % 2].get()) ==
                std::vector(9'000, static_cast<float>(round * world.size())));
  }
}

INSTANTIATE_TEST_SUITE_P(, Transports,
                         testing::Values(TransportKind::automatic, TransportKind::mpi),
                         [](const auto& test) { return test.index == 0 ? "default" : "mpi"; });

}  // namespace
}  // namespace sparsedist
