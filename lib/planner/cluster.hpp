#pragma once

#include <cmath>
#include <vector>

#include "lib/spec/names.hpp"

namespace sparsedist {

class World;

enum class DeviceKind { cpu, gpu };
constexpr auto names(DeviceKind) { return std::array{"cpu", "gpu"}; }

/// The kind that this build runs on.
DeviceKind built_for();

/// What the planner assumes of one rank. Rates are bytes or operations a second.
struct Hardware {
  double fp32_flops, bf16_flops;
  double cache_rate;   ///< for rows that the batch has already touched
  double stream_rate;  ///< for buffers, read or written in order
  double gather_rate;  ///< for rows scattered over a table
  double id_seconds;   ///< to sort one id, or to find its block
  double add_seconds;  ///< of each addition in a hot row's chain, which waits for its load
  double loader_rate;  ///< of all the loader's threads, into a batch
  double node_rate;    ///< to a rank of the same node
  double network_rate;
  double message_seconds;
  double program_bytes;  ///< the code, its libraries and their buffers
  double buffer_margin;  ///< a buffer's spare room, which on a CPU stays unmapped
  bool is_host;          ///< so a table on the host takes the same memory
  double host_rate;      ///< for rows between a cache and the host
  double disk_seconds;   ///< for one row, with many under way

  static Hardware typical(DeviceKind kind);
};

/// The ranks to plan for, real or imagined.
struct Cluster {
  std::vector<std::vector<int>> nodes;  ///< the ranks of each
  double memory = INFINITY;             ///< bytes a rank
  bool pools_memory = false;            ///< a rank may use what others of its node leave
  Hardware hardware = Hardware::typical(built_for());
  double host_memory = INFINITY;  ///< a rank's share

  /// The last node may have fewer ranks. By default there is only one.
  static Cluster uniform(int ranks, int ranks_per_node = 0);
  /// Collective, and the same on every rank.
  static Cluster of(World& world);

  int ranks() const;
  int largest_node() const;
};

}  // namespace sparsedist
