// The CUDA back end's streams, events and copies, against the test double.

#include <gtest/gtest.h>

#include <thread>

#include "lib/kernels/upload.hpp"
#include "mpi/cuda_check.hpp"
#include "mpi/replay.hpp"
#include "mpi/transport.hpp"
#include "tests/doubles/cuda_double.hpp"
#include "tests/doubles/device_memory.hpp"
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
  doubles::last_error = cudaErrorInvalidConfiguration;
  EXPECT_THROW(event.record({}), Error);
}

TEST(CudaDevice, AFailedAllocationLeavesNoErrorAndNoMemoryBehind) {
  const std::size_t limit =
      std::exchange(doubles::device_memory_limit(), doubles::device_memory_in_use() + 1000);
  const auto allocate_twice = [] { const DeviceBuffer<char> first(600), second(600); };
  EXPECT_THROW(allocate_twice(), Error);
  EXPECT_NO_THROW(Event().record({}));
  EXPECT_NO_THROW(DeviceBuffer<char>(900));
  doubles::device_memory_limit() = limit;
}

TEST(CudaDevice, MemoryOutlivesAnErrorForAsLongAsAStreamMayUseIt) {
  const OwnedStream stream;
  bool is_done = false;
  const std::size_t before = doubles::device_memory_in_use();
  const auto fail = [&] {
    const DeviceBuffer<char> in_flight(100);
    doubles::enqueue(native(stream.get()), [&] { return is_done; });
    throw Error("on purpose");
  };
  EXPECT_THROW(fail(), Error);
  const DeviceBuffer<char> early(1);
  EXPECT_EQ(doubles::device_memory_in_use(), before + 101);
  is_done = true;
  const DeviceBuffer<char> late(1);
  EXPECT_EQ(doubles::device_memory_in_use(), before + 2);
}

struct Replays : testing::Test {
  /// Whether the host had to make the launch itself.
  bool run(
      std::int64_t shape, const std::function<void()>& meanwhile = [] {}) {
    bool was_called = false;
    int& ran = shape_that_ran = 0;
    replay.run(stream.get(), shape, [&] {
      was_called = true;
      meanwhile();
      doubles::launch(native(stream.get()), [&ran, shape] { ran += static_cast<int>(shape); });
    });
    test_world().wait([&] { return is_idle(stream.get()); });
    EXPECT_EQ(ran, shape);
    return was_called;
  }

  OwnedStream stream;
  Replay replay;
  int shape_that_ran = 0;
};

TEST_F(Replays, RecordTheSecondTimeAndSurviveShortBatches) {
  EXPECT_TRUE(run(8) && run(8));
  for (int epoch = 0; epoch < 3; ++epoch) {
    EXPECT_FALSE(run(8));
    EXPECT_TRUE(run(3));
  }
}

TEST_F(Replays, AreRecordedAgainAfterMemoryHasMoved) {
  DeviceBuffer<char> buffer(1);
  EXPECT_TRUE(run(8) && run(8));
  buffer.reset(1000);
  EXPECT_TRUE(run(8) && run(8));
  EXPECT_FALSE(run(8));
}

TEST_F(Replays, HoldOffAnotherThreadsRelease) {
  std::jthread loader;
  run(8);
  run(8, [&] {
    loader = std::jthread([] { PinnedBuffer<char>(1); });
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  });
  EXPECT_FALSE(run(8));
}

TEST_F(Replays, LeaveTheStreamUsableAfterAnError) {
  run(8);
  EXPECT_THROW(run(8, [] { throw Error("on purpose"); }), Error);
  EXPECT_TRUE(run(8));
}

TEST(CudaDevice, StreamsAreReusedButNotShared) {
  void* const first = OwnedStream().get().handle;
  const OwnedStream second, third;
  EXPECT_EQ(second.get().handle, first);
  EXPECT_NE(third.get().handle, first);
}

}  // namespace
}  // namespace sparsedist
