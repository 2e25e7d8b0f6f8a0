// What only the MPI transport over host memory has to show.

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include "mpi/buffer.hpp"
#include "mpi/error.hpp"
#include "mpi/mpi_transport.hpp"
#include "tests/support/slow_link_transport.hpp"
#include "tests/test_world.hpp"

namespace sparsedist {
namespace {

/// Gigabytes of addresses over little memory: all but the last `window` bytes repeat one window.
class FoldedBlock {
 public:
  static constexpr std::size_t window = std::size_t{4} << 20;

  explicit FoldedBlock(std::size_t windows) : size_(windows * window) {
    data_ = static_cast<std::byte*>(
        mmap(nullptr, size_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
    const int file = memfd_create("folded", 0);
    EXPECT_EQ(ftruncate(file, 2 * window), 0);
    for (std::size_t i = 0; i < windows; ++i) {
      EXPECT_NE(mmap(data_ + i * window, window, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
                     file, i + 1 == windows ? window : 0),
                MAP_FAILED);
    }
    close(file);
  }
  ~FoldedBlock() { munmap(data_, size_); }

  Block get() const { return {data_, size_}; }

 private:
  std::size_t size_;
  std::byte* data_;
};

TEST(MpiTransport, MovesABlockPastTwoGibibytes) {
  World& world = test_world();
  if (world.size() != 2) GTEST_SKIP() << "runs on two ranks";
  const FoldedBlock folded((std::size_t{1} << 31) / FoldedBlock::window + 1);
  const Block block = folded.get();
  std::array<Block, 2> send, receive;
  if (world.is_root()) {
    block.front() = std::byte{1};
    block.back() = std::byte{2};
    send[1] = block;
  } else {
    receive[0] = block;
  }

  const auto transport = make_mpi_transport(world);
  const Request request = transport->all_to_all(Channel::embeddings, {}, send, receive);
  world.wait([&] { return transport->finish(request); });
  EXPECT_EQ(block.front(), std::byte{1});
  EXPECT_EQ(block.back(), std::byte{2});
}

TEST(MpiTransport, AnExceptionKeepsMemoryOnlyWhileAnOperationIsUnfinished) {
  if (!device_is_host()) GTEST_SKIP() << "a GPU's is always kept";
  const auto outlives_an_exception = [] {
    void* data = nullptr;
    try {
      DeviceBuffer<std::byte> large(std::int64_t{4} << 20);  // so it has a mapping of its own
      data = large.data();
      throw Error("unwind");
    } catch (const Error&) {
      return msync(data, 1, MS_ASYNC) == 0;
    }
  };
  const auto transport = make_mpi_transport(test_world());
  const Request request = transport->all_reduce(Channel::dense, {}, {});
  EXPECT_TRUE(outlives_an_exception());
  test_world().wait([&] { return transport->finish(request); });
  EXPECT_FALSE(outlives_an_exception());
}

TEST(NodeMemory, IsSharedUnlessARankLacksTheRoom) {
  World& world = test_world();
  const auto memory = NodeMemory::create(world, 100 * world.rank());
  ASSERT_EQ(memory != nullptr, world.size() > 1);
  if (!memory) return;
  std::ranges::fill(memory->of(world.rank()), std::byte(world.rank()));
  world.barrier();
  for (int rank = 0; rank < world.size(); ++rank)
    EXPECT_EQ(std::ranges::count(memory->of(rank), std::byte(rank)), 100 * rank);
  EXPECT_EQ(NodeMemory::create(world, world.rank() == 1 ? std::size_t{1} << 45 : 8), nullptr);
}

TEST(MpiTransport, SumsSharedValuesToTheBitsOfMessages) {
  World& world = test_world();
  if (world.size() == 1) GTEST_SKIP() << "needs two ranks";
  const auto transport = make_mpi_transport(world, true);
  for (const std::size_t count : {1, 2, 10001}) {
    const auto memory = transport->share((count + 5) * sizeof(float));
    const std::span shared(reinterpret_cast<float*>(memory->of(world.rank()).data()) + 5, count);
    std::vector<float> apart(count);
    for (std::size_t i = 0; i < count; ++i)
      apart[i] = shared[i] = 1 / static_cast<float>(1 + i + 7 * world.rank());
    for (const std::span<float> values : {shared, std::span(apart)}) {
      const Request request = transport->all_reduce(Channel::dense, {}, values);
      world.wait([&] { return transport->finish(request); });
    }
    EXPECT_TRUE(std::ranges::equal(shared, apart));
  }
}

TEST(SlowLinkTransport, HoldsAnOperationBackUntilItIsDue) {
  World& world = test_world();
  for (const double latency : {0.0, 3600.0}) {
    auto owned = make_mpi_transport(world);
    Transport& inner = *owned;
    SlowLinkTransport slow(world, std::move(owned), {latency, 1e9});
    std::vector<float> values(world.size(), 1);
    const Request request = slow.all_reduce(Channel::dense, {}, values);
    world.wait([&] { return values == std::vector<float>(world.size(), world.size()); });
    world.barrier();
    EXPECT_FALSE(latency > 0 && slow.finish(request));
    world.wait([&] { return latency > 0 ? inner.finish(request) : slow.finish(request); });
  }
}

}  // namespace
}  // namespace sparsedist
