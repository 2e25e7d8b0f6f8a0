#pragma once

// What ends a job, and who is to blame. No communication here: see watchdog.hpp.

#include <array>
#include <optional>
#include <span>
#include <string>
#include <tuple>

#include "mpi/error.hpp"

namespace sparsedist {

struct Failure {
  Status status = Status::failed;
  int rank = 0;
  std::string phase;
  std::string cause;

  auto members() { return std::tie(status, rank, phase, cause); }
};

/// The job's one message.
std::string describe(const Failure& failure, const std::string& host, int world_size);

/// What is known of a rank: its last heartbeat, and how old that is.
struct Pulse {
  double silent_seconds = 0;
  double idle_seconds = 0;  ///< since it last made progress
  bool waiting = false;
  std::array<char, 63> phase{};
};

/// A rank that has missed this many seconds of heartbeats is not merely slow.
inline constexpr double silence_seconds = 3;

/// The rank that holds the job up, if one has for `timeout` seconds.
///
/// A rank that is silent for that long is stopped or cut off. One that still beats may be inside
/// a blocking call for good reason, so it is blamed only once no rank makes progress.
std::optional<Failure> find_stall(std::span<const Pulse> pulses, double timeout);

}  // namespace sparsedist
