// The CUDA back end's streams, events and copies, against the test double.

#include <gtest/gtest.h>

#include "lib/upload.hpp"
#include "mpi/transport.hpp"
#include "tests/doubles/cuda_double.hpp"
#include "tests/test_world.hpp"

namespace sparsedist {
namespace {

// The other tests prove their waits only if the double really holds work back.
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

TEST(CudaDevice, AnUploadHasReadItsValuesWhenItReturns) {
  std::vector values{7};
  const DeviceBuffer<int> device = uploaded(values);
  values[0] = 0;
  PinnedBuffer<int> host;
  host.assign({}, device);
  test_world().wait([] { return is_idle({}); });
  EXPECT_EQ(host[0], 7);
}

TEST(CudaDevice, ARefusedLaunchIsReportedAtTheNextEvent) {
  Event event;
  doubles::launch_error = cudaErrorInvalidConfiguration;
  EXPECT_THROW(event.record({}), Error);
}

TEST(CudaDevice, StreamsAreReusedButNotShared) {
  void* const first = OwnedStream().get().handle;
  const OwnedStream second, third;
  EXPECT_EQ(second.get().handle, first);
  EXPECT_NE(third.get().handle, first);
}

}  // namespace
}  // namespace sparsedist
