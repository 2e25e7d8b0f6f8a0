#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "lib/executor/phase.hpp"

namespace sparsedist {

/// One task's stay on its lane, in seconds since the timeline's origin.
struct TaskSpan {
  Phase phase;
  int lane = 0;
  std::int64_t step = 0;
  bool is_wait = false;  ///< an exchange or a load, which leaves the device free for other lanes
  double begin = 0;
  double end = 0;
};

/// Where one rank's time went.
struct Timeline {
  PerPhase<double> seconds{};           ///< from each task's start to its finish
  PerPhase<double> exposed_seconds{};   ///< the part of an exchange or load that no work covered
  PerPhase<std::int64_t> bytes_sent{};  ///< to other ranks
  double origin = 0;                    ///< seconds since 1970
  std::vector<std::string> lanes;
  std::vector<TaskSpan> spans;  ///< only if asked for
};

}  // namespace sparsedist
