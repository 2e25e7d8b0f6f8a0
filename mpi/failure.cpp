#include "mpi/failure.hpp"

#include <algorithm>

namespace sparsedist {

std::string describe(const Failure& failure, const std::string& host, int world_size) {
  const bool bad_input = failure.status == Status::bad_input;
  if (world_size == 1 && (bad_input || failure.phase.empty())) return "error: " + failure.cause;
  const std::string phase = bad_input || failure.phase.empty() ? "" : " in " + failure.phase;
  return fmt::format("error on rank {} ({}){}: {}", failure.rank, host, phase, failure.cause);
}

std::optional<Failure> find_stall(std::span<const Pulse> pulses, double timeout) {
  const auto blame = [&](auto pulse, const char* cause) {
    return Failure{Status::failed, static_cast<int>(pulse - pulses.begin()), pulse->phase.data(),
                   fmt::format("stalled: {} for {:g} s (train.timeout)", cause, timeout)};
  };

  const auto quietest = std::ranges::max_element(pulses, {}, &Pulse::silent_seconds);
  if (quietest->silent_seconds > std::max(timeout, silence_seconds)) {
    return blame(quietest, "no sign of life");
  }
  // The others' idleness is no news while one may have stopped: let its silence run its course.
  const auto stuck = [&](const Pulse& pulse) { return pulse.idle_seconds > timeout; };
  if (quietest->silent_seconds > 1 || !std::ranges::all_of(pulses, stuck)) return std::nullopt;

  const auto suspect = std::ranges::max_element(
      pulses, {}, [](const Pulse& pulse) { return std::pair(!pulse.waiting, pulse.idle_seconds); });
  if (suspect->waiting) return blame(suspect, "every rank has waited");
  if (pulses.size() == 1) return std::nullopt;  // it holds nobody up
  return blame(suspect, "no progress");
}

}  // namespace sparsedist
