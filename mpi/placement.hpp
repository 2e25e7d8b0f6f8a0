#pragma once

#include <span>
#include <string>
#include <tuple>
#include <vector>

namespace sparsedist {

/// Where a rank runs.
struct Placement {
  std::string host;
  int node = 0;            ///< nodes are numbered 0, 1, ... in the order of their lowest ranks
  std::vector<int> cores;  ///< those that the rank is bound to
  int node_cores = 1;      ///< how many the job may use on this node, whatever the binding
  int threads = 1;
  std::string device;  ///< the processor's or the GPU's name

  auto members() { return std::tie(host, node, cores, node_cores, threads, device); }
};

/// This process's host and cores.
Placement local_placement();

/// A rank's share of the cores that it is bound to, which is under 1 if ranks outnumber them.
double core_share(std::span<const Placement> placements, int rank);

/// OMP_NUM_THREADS if it is set, otherwise the whole cores in the share, and at least one.
int choose_threads(double share);

/// How many threads read batches for a rank that has `threads`.
int loader_threads(int threads);
inline constexpr int most_loader_threads = 8;

/// Lets the calling thread, and those that it starts, run on these cores. None changes nothing.
void move_thread_to(std::span<const int> cores);

/// What the launcher should do differently, a sentence each: for idle cores, and for shared ones.
std::vector<std::string> placement_advice(std::span<const Placement> placements);

/// As in "0-3,8".
std::string format_cores(std::span<const int> cores);

}  // namespace sparsedist
