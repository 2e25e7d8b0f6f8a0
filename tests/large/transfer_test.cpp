#include <gtest/gtest.h>

#include "mpi/buffer.hpp"
#include "mpi/transport.hpp"
#include "tests/test_world.hpp"

namespace sparsedist {
namespace {

TEST(LargeTransfer, ABlockPastTwoToThe31ArrivesWhole) {
  World& world = test_world();
  ASSERT_EQ(world.size(), 2);
  const auto transport = make_transport(world);
  constexpr std::int64_t words = (std::int64_t{1} << 29) + 1001;
  PinnedBuffer<std::uint32_t> host(words);
  for (std::int64_t i = 0; i < words; ++i) host[i] = world.is_root() ? i : 0;
  DeviceBuffer<std::uint32_t> device(words);
  device.assign({}, host);

  std::vector<Block> send(2);
  std::vector<Block> receive(2);
  (world.is_root() ? send[1] : receive[0]) = std::as_writable_bytes(device.span());
  const Request request = transport->all_to_all(Channel::embeddings, {}, send, receive);
  world.wait([&] { return transport->finish(request); });
  host.assign({}, device);
  world.wait([] { return is_idle({}); });

  std::int64_t wrong = 0;
  for (std::int64_t i = 0; i < words; ++i) wrong += host[i] != i;
  EXPECT_EQ(wrong, 0);
}

}  // namespace
}  // namespace sparsedist
