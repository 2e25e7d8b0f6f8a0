#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "mpi/control.hpp"
#include "mpi/failure.hpp"

namespace sparsedist {

/// What a rank's main thread shows its watchdog.
struct Activity {
  std::atomic<std::uint64_t> progress = 0;
  std::atomic<int> waits = 0;  ///< how many it is inside
  std::atomic<const char*> phase = "";
  std::atomic<double> timeout_seconds = 600;
};

/// A thread on every rank that ends the job, with one message, when a rank fails or stalls.
/// Being a thread, it also works while the rank computes or sits in a blocking call.
///
/// Rank 0 exchanges heartbeats with the others, collects their failures, and reports. If rank 0 is
/// silent, the ranks with something to report claim the task, and the lowest claim wins.
class Watchdog {
 public:
  /// What the main thread does before the job ends.
  struct LastActs {
    std::function<void(Status, const std::string&)> on_reporter;
    std::vector<std::function<void()>> on_every_rank;
  };

  /// Collective. `hosts` has every rank's.
  Watchdog(const Activity& activity, std::vector<std::string> hosts);
  /// Collective.
  ~Watchdog();

  // For the main thread.
  void report(Failure failure);
  bool job_is_ending() const { return ending_.load(std::memory_order_relaxed); }
  [[noreturn]] void await_end(LastActs& acts);

 private:
  void watch(const std::stop_token& stop);
  void advance_clocks(double seconds);
  void read_messages();
  void consider(Failure failure);
  void decide();
  [[noreturn]] void announce();
  [[noreturn]] void obey(Status status, int reporter);
  /// Keeps messages moving until `done()`, which it returns, or for so many seconds.
  bool linger(double seconds, const std::function<bool()>& done);

  const Activity& activity_;
  const std::vector<std::string> hosts_;
  Control control_;

  // The watching thread's own. Its clock stands still while the process is stopped.
  double now_ = 0;
  double last_beat_ = -1;
  double deaf_until_ = 0;
  std::uint64_t seen_progress_ = 0;
  std::vector<Pulse> pulses_;  ///< by rank; away from rank 0, only its pulse and our own
  std::optional<Failure> failure_;
  double failed_at_ = 0;
  std::optional<int> claimant_;
  double claimed_at_ = 0;

  // Shared with the main thread.
  std::mutex mutex_;
  std::optional<Failure> own_failure_;
  std::string message_;
  std::atomic<bool> ending_ = false;
  std::atomic<bool> is_reporter_ = false;
  enum class Acts { not_begun, running, done };
  std::atomic<Acts> acts_ = Acts::not_begun;

  std::jthread thread_;
};

}  // namespace sparsedist
