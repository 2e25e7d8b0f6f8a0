#include "mpi/placement.hpp"

#include <fmt/format.h>
#include <omp.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <fstream>
#include <map>
#include <set>
#include <thread>

#include "mpi/device.hpp"
#include "mpi/environment.hpp"

namespace sparsedist {
namespace {

using CoreMask = std::array<cpu_set_t, 8>;  // one set stops at 1,024 cores

std::vector<int> thread_cores() {
  CoreMask mask{};
  sched_getaffinity(0, sizeof mask, mask.data());
  std::vector<int> cores;
  for (int core = 0; core < static_cast<int>(sizeof mask) * 8; ++core) {
    if (CPU_ISSET_S(core, sizeof mask, mask.data())) cores.push_back(core);
  }
  return cores;
}

/// Under OMP_PROC_BIND, OpenMP has already narrowed this thread to the first of its places.
std::vector<int> bound_cores() {
  if (omp_get_num_places() == 0) return thread_cores();
  std::set<int> cores;
  for (int place = 0; place < omp_get_num_places(); ++place) {
    std::vector<int> ids(omp_get_place_num_procs(place));
    omp_get_place_proc_ids(place, ids.data());
    cores.insert(ids.begin(), ids.end());
  }
  return {cores.begin(), cores.end()};
}

int usable_node_cores() {
  // A thread that asks for every core is given those of its control group.
  int cores = 1;
  std::jthread([&] {
    CoreMask all;
    std::memset(all.data(), 0xff, sizeof all);
    sched_setaffinity(0, sizeof all, all.data());
    cores = static_cast<int>(thread_cores().size());
  }).join();
  if (const int allocated = environment_count("SLURM_CPUS_ON_NODE")) {
    cores = std::min(cores, allocated);
  }
  // A container may see many more cores than its quota pays for.
  if (long quota = 0, period = 0; std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period) {
    cores = std::min<long>(cores, (quota + period - 1) / period);
  }
  return cores;
}

/// How many of a node's ranks are bound to each core.
std::map<int, int> ranks_by_core(std::span<const Placement> placements, int node) {
  std::map<int, int> ranks;
  for (const Placement& placement : placements) {
    if (placement.node != node) continue;
    for (const int core : placement.cores) ++ranks[core];
  }
  return ranks;
}

}  // namespace

Placement local_placement() {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  return {.host = host.data(), .cores = bound_cores(), .node_cores = usable_node_cores()};
}

double core_share(std::span<const Placement> placements, int rank) {
  const Placement& own = placements[rank];
  const auto ranks = ranks_by_core(placements, own.node);
  double share = 0;
  for (const int core : own.cores) share += 1.0 / ranks.at(core);
  share *= std::min(1.0, static_cast<double>(own.node_cores) / static_cast<double>(ranks.size()));
  return share + 1e-9;  // so that six thirds count as two cores
}

int choose_threads(double share) {
  const int asked = environment_count("OMP_NUM_THREADS");
  return asked > 0 ? asked : std::max(1, static_cast<int>(share));
}

int loader_threads(int threads) {
  // A GPU's host needs one core to launch kernels. A CPU's cores are better spent on the model.
  return std::clamp(device_is_host() ? threads / 16 : threads - 1, 1, most_loader_threads);
}

void move_thread_to(std::span<const int> cores) {
  CoreMask mask{};
  for (const int core : cores) CPU_SET_S(core, sizeof mask, mask.data());
  if (!cores.empty()) sched_setaffinity(0, sizeof mask, mask.data());
}

std::vector<std::string> placement_advice(std::span<const Placement> placements) {
  std::string idle, crowded;
  int next_node = 0;
  for (const Placement& first : placements) {
    if (first.node != next_node) continue;
    ++next_node;
    int ranks = 0, threads = 0;
    for (const Placement& placement : placements) {
      if (placement.node == first.node) ++ranks, threads += placement.threads;
    }
    const int bound = static_cast<int>(ranks_by_core(placements, first.node).size());
    const int cores = std::min(bound, first.node_cores);
    const bool wants_more = device_is_host() || bound <= ranks * most_loader_threads;
    if (idle.empty() && bound < first.node_cores && wants_more) {
      idle = fmt::format(
          "the launcher binds the ranks on {} to {} of its {} cores; to use them all, pass "
          "--bind-to none to mpirun or --cpus-per-task={} to srun",
          first.host, bound, first.node_cores, std::max(1, first.node_cores / ranks));
    }
    if (idle.empty() && threads + ranks <= cores && (device_is_host() || threads == ranks)) {
      idle = fmt::format("the ranks on {} use {} of its {} cores; raise or unset OMP_NUM_THREADS",
                         first.host, threads, cores);
    }
    if (crowded.empty() && threads > cores) {
      crowded = fmt::format(
          "{} {} on {} share {} core{}, which is slow; {}", ranks > cores ? ranks : threads,
          ranks > cores ? "ranks" : "threads", first.host, cores, cores == 1 ? "" : "s",
          ranks > cores ? "start at most one rank a core" : "lower or unset OMP_NUM_THREADS");
    }
  }
  std::vector<std::string> advice{idle, crowded};
  std::erase(advice, "");
  return advice;
}

std::string format_cores(std::span<const int> cores) {
  std::string text;
  for (std::size_t first = 0, last = 0; first < cores.size(); first = ++last) {
    while (last + 1 < cores.size() && cores[last + 1] == cores[last] + 1) ++last;
    text += fmt::format("{}{}", first > 0 ? "," : "", cores[first]);
    if (last > first) text += fmt::format("-{}", cores[last]);
  }
  return text;
}

}  // namespace sparsedist
