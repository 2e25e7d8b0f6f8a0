#include "lib/planner/cluster.hpp"

#include <algorithm>

#include "mpi/collectives.hpp"
#include "mpi/control_group.hpp"
#include "mpi/device.hpp"

namespace sparsedist {

DeviceKind built_for() { return device_is_host() ? DeviceKind::cpu : DeviceKind::gpu; }

Hardware Hardware::typical(DeviceKind kind) {
  // One server core. More threads change the ratios little, and only those decide a plan.
  constexpr Hardware cpu{.fp32_flops = 80e9,
                         .bf16_flops = 80e9,
                         .cache_rate = 30e9,
                         .stream_rate = 12e9,
                         .gather_rate = 10e9,
                         .id_seconds = 8e-9,
                         .add_seconds = 0,
                         .loader_rate = 2.5e9,
                         .node_rate = 3e9,
                         .network_rate = 1e9,
                         .message_seconds = 2e-6,
                         .program_bytes = 60 << 20,
                         .buffer_margin = 1,
                         .is_host = true,
                         .host_rate = 3e9,
                         .disk_seconds = 4e-6};
  // An H100 with NVLink and a 400 Gb/s adapter of its own, at a fair share of their peak rates.
  constexpr Hardware gpu{.fp32_flops = 40e12,
                         .bf16_flops = 400e12,
                         .cache_rate = 4e12,
                         .stream_rate = 2.5e12,
                         .gather_rate = 1.5e12,
                         .id_seconds = 1e-10,
                         .add_seconds = 2.5e-7,
                         .loader_rate = 12e9,
                         .node_rate = 300e9,
                         .network_rate = 40e9,
                         .message_seconds = 1e-6,
                         .program_bytes = 0x1p31,
                         .buffer_margin = 1.25,
                         .is_host = false,
                         .host_rate = 25e9,
                         .disk_seconds = 4e-6};
  return kind == DeviceKind::cpu ? cpu : gpu;
}

Cluster Cluster::uniform(int ranks, int ranks_per_node) {
  Cluster cluster;
  for (int rank = 0; rank < ranks; ++rank) {
    if (rank % (ranks_per_node > 0 ? ranks_per_node : ranks) == 0) cluster.nodes.emplace_back();
    cluster.nodes.back().push_back(rank);
  }
  return cluster;
}

Cluster Cluster::of(World& world) {
  Cluster cluster{.pools_memory = device_is_host()};
  for (int rank = 0; rank < world.size(); ++rank) {
    const int node = world.placements()[rank].node;
    if (node == std::ssize(cluster.nodes)) cluster.nodes.emplace_back();
    cluster.nodes[node].push_back(rank);
  }
  // A GPU's name holds its UUID, and all processors of a node have one name.
  const Placement& own = world.placement();
  const double sharers = std::ranges::count_if(world.placements(), [&](const Placement& other) {
    return other.node == own.node && other.device == own.device;
  });
  const auto keep_least = [](double& least, double other) { least = std::min(least, other); };
  cluster.memory = all_reduce(world, device_memory_bytes() / sharers, keep_least);
  const double own_limit = all_reduce(world, 1.0 * process_memory_limit(), keep_least);
  if (device_is_host() && own_limit < cluster.memory * cluster.largest_node()) {
    cluster.memory = std::min(cluster.memory, own_limit);
    cluster.pools_memory = false;
  }
  cluster.host_memory =
      all_reduce(world, 1.0 * host_memory_bytes() / cluster.nodes[own.node].size(), keep_least);
  return cluster;
}

int Cluster::ranks() const {
  std::size_t count = 0;
  for (const auto& node : nodes) count += node.size();
  return static_cast<int>(count);
}

int Cluster::largest_node() const {
  std::size_t most = 0;
  for (const auto& node : nodes) most = std::max(most, node.size());
  return static_cast<int>(most);
}

}  // namespace sparsedist
