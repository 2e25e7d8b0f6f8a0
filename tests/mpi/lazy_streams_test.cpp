// The transport tests prove their waits only if the double really holds work back.

#include <gtest/gtest.h>

#include "mpi/buffer.hpp"
#include "mpi/transport.hpp"
#include "tests/test_world.hpp"

namespace sparsedist {
namespace {

TEST(TestDouble, FinishesNothingBeforeItsStreamIsWaitedOn) {
  World& world = test_world();
  const auto transport = make_transport(world);
  ASSERT_EQ(transport->name(), "nccl");
  const OwnedStream stream, other;
  PinnedBuffer<float> one(1), sum(1);
  DeviceBuffer<float> values(1);
  one[0] = 1;
  sum[0] = 0;

  values.assign(stream.get(), one);
  EXPECT_TRUE(
      transport->finish(transport->all_reduce(Channel::dense, stream.get(), values.span())));
  sum.assign(stream.get(), values);
  world.barrier();
  EXPECT_TRUE(is_idle(other.get()));
  EXPECT_EQ(sum[0], 0);

  Event summed;
  summed.record(stream.get());
  summed.block(other.get());
  world.wait([&] { return is_idle(other.get()); });
  EXPECT_EQ(sum[0], world.size());
}

}  // namespace
}  // namespace sparsedist
