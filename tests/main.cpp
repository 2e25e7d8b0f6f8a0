#include <gtest/gtest.h>

#include <cstdio>

#include "mpi/collectives.hpp"
#include "mpi/device.hpp"
#include "tests/test_world.hpp"

namespace sparsedist {
namespace {

constexpr int skipped_status = 77;

World* running_world = nullptr;

/// Names each test as the rank's phase, and speaks for the ranks whose usual output is off.
class RankListener : public testing::EmptyTestEventListener {
  void OnTestStart(const testing::TestInfo& test) override {
    test_world().enter_phase(test_ = test.name());
  }

  void OnTestPartResult(const testing::TestPartResult& result) override {
    if (!result.failed() || test_world().is_root()) return;
    fmt::print(stderr, "{}:{}: {} failed on rank {}\n{}\n",
               result.file_name() ? result.file_name() : "?", result.line_number(), test_,
               test_world().rank(), result.message());
  }

  const char* test_ = "";
};

}  // namespace

World& test_world() { return *running_world; }

}  // namespace sparsedist

int main(int argc, char** argv) {
  using namespace sparsedist;
  testing::InitGoogleTest(&argc, argv);
  if (!has_device()) {
    std::puts("skipped: these tests need a GPU");
    return skipped_status;
  }

  World world;
  running_world = &world;
  world.set_timeout(std::chrono::seconds(90));  // a rank that left a test early is named

  auto& listeners = testing::UnitTest::GetInstance()->listeners();
  if (!world.is_root()) delete listeners.Release(listeners.default_result_printer());
  listeners.Append(new RankListener);

  const int failed_ranks =
      all_reduce(world, RUN_ALL_TESTS(), [](int& sum, int other) { sum += other; });
  if (failed_ranks > 0 && world.is_root()) fmt::print("FAILED on {} rank(s)\n", failed_ranks);
  return failed_ranks > 0 ? 1 : 0;
}
