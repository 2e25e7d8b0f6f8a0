#include "mpi/placement.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>

#include <fstream>

#include "mpi/control_group.hpp"
#include "mpi/device.hpp"
#include "tests/io/shared_folder.hpp"
#include "tests/test_world.hpp"

namespace sparsedist {
namespace {

Placement bound_to(std::vector<int> cores, int node_cores, int threads = 1, int node = 0) {
  return {"h" + std::to_string(node), node, std::move(cores), node_cores, threads};
}

TEST(Placement, RanksDivideTheCoresThatTheyShare) {
  const std::vector six{0, 1, 2, 3, 4, 5};
  const std::vector ranks{bound_to(six, 6), bound_to(six, 6), bound_to(six, 6),
                          bound_to(six, 6, 1, 1)};
  EXPECT_EQ(static_cast<int>(core_share(ranks, 0)), 2);
  EXPECT_EQ(static_cast<int>(core_share(ranks, 3)), 6);
}

TEST(Placement, AQuotaLimitsTheShare) {
  EXPECT_EQ(static_cast<int>(core_share(std::vector{bound_to({0, 1, 2, 3}, 2)}, 0)), 2);
}

TEST(Placement, OmpNumThreadsWins) {
  unsetenv("OMP_NUM_THREADS");
  EXPECT_EQ(choose_threads(3.5), 3);
  EXPECT_EQ(choose_threads(0.5), 1);
  setenv("OMP_NUM_THREADS", "5,2", 1);
  EXPECT_EQ(choose_threads(3.5), 5);
  unsetenv("OMP_NUM_THREADS");
}

TEST(Placement, TheMemoryLimitIsTheLeastOnTheWayToOurControlGroup) {
  const SharedFolder folder;
  const std::filesystem::path root = folder / std::to_string(test_world().rank());
  const auto write = [&](const char* name, const char* text) {
    std::filesystem::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text;
  };
  EXPECT_EQ(memory_limit(root), UINT64_MAX);
  write("proc/self/cgroup", "0::/slurm/job_7/task_0\n");
  write("sys/fs/cgroup/slurm/job_7/task_0/memory.max", "max\n");
  write("sys/fs/cgroup/slurm/job_7/memory.max", "4000\n");
  write("sys/fs/cgroup/slurm/job_8/memory.max", "1000\n");
  EXPECT_EQ(memory_limit(root), 4000U);
  write("proc/self/cgroup", "5:cpu,cpuacct:/other\n4:memory:/job_7\n");
  write("sys/fs/cgroup/memory/job_7/memory.limit_in_bytes", "3000\n");
  EXPECT_EQ(memory_limit(root), 3000U);
}

TEST(Placement, AdviceNamesIdleAndSharedCores) {
  const auto advice = [](const std::vector<Placement>& ranks) {
    std::string text;
    for (const std::string& sentence : placement_advice(ranks)) text += sentence;
    return text;
  };
  const auto has = [](const std::string& text, const char* part) {
    return text.find(part) != text.npos;
  };
  EXPECT_EQ(advice({bound_to({0}, 2), bound_to({1}, 2)}), "");
  EXPECT_EQ(has(advice({bound_to({0}, 8), bound_to({1}, 8)}), "2 of its 8"), device_is_host());
  EXPECT_PRED2(has, advice({bound_to({0, 1, 2, 3}, 4)}), "use 1 of its 4 cores");
  EXPECT_PRED2(has, advice({bound_to({0}, 1), bound_to({0}, 1)}), "2 ranks on h0 share 1 core");
  EXPECT_PRED2(has, advice({bound_to({0}, 1), bound_to({0}, 1, 4, 1)}), "4 threads on h1");
}

TEST(Placement, CoresAreListedAsRanges) {
  EXPECT_EQ(format_cores(std::vector{0, 1, 2, 5, 7, 8}), "0-2,5,7-8");
}

TEST(Placement, TheWorldKnowsEveryRanks) {
  ASSERT_EQ(test_world().placements().size(), test_world().size());
  EXPECT_EQ(test_world().placements()[0].node, 0);
  EXPECT_EQ(test_world().placement().cores, local_placement().cores);
  for (const Placement& placement : test_world().placements()) {
    EXPECT_FALSE(placement.host.empty() || placement.device.empty());
  }
}

}  // namespace
}  // namespace sparsedist
