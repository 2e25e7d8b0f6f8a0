#include "mpi/watchdog.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstring>

#include "mpi/launcher.hpp"

namespace sparsedist {
namespace {

constexpr double tick_seconds = 0.02;
constexpr double beat_seconds = 0.2;
constexpr double longest_tick_seconds = 1;  // a longer one means that the process was stopped
constexpr double collect_seconds = 0.1;     // for other ranks to report the same bad input
constexpr double election_seconds = 1;
constexpr double acts_start_seconds = 1.5;  // for the main thread to notice the end
constexpr double hook_seconds = 5;
constexpr double exit_seconds = 4;
constexpr std::size_t longest_cause = 3500;  // so that a report is sent eagerly, in one piece

void nap(double seconds) { std::this_thread::sleep_for(std::chrono::duration<double>(seconds)); }

}  // namespace

Watchdog::Watchdog(const Activity& activity, std::vector<std::string> hosts)
    : activity_(activity),
      hosts_(std::move(hosts)),
      pulses_(hosts_.size()),
      thread_([this](const std::stop_token& stop) { watch(stop); }) {}

Watchdog::~Watchdog() {
  thread_.request_stop();
  thread_.join();
  control_.close();
}

void Watchdog::report(Failure failure) {
  if (failure.cause.size() > longest_cause) failure.cause.replace(longest_cause, -1, "...");
  const std::scoped_lock lock(mutex_);
  own_failure_ = std::move(failure);
}

void Watchdog::await_end(LastActs& acts) {
  while (!ending_) nap(tick_seconds);
  acts_ = Acts::running;
  // Each act is taken out before it runs, because it may come back here.
  if (const auto hook = is_reporter_ ? std::exchange(acts.on_reporter, nullptr) : nullptr) {
    try {
      hook(failure_->status, message_);
    } catch (const std::exception&) {
      // The first failure, such as a full disk, is the one to tell.
    }
  }
  for (const auto& step : std::exchange(acts.on_every_rank, {})) step();
  acts_ = Acts::done;
  for (;;) nap(1);
}

void Watchdog::watch(const std::stop_token& stop) {
  using Clock = std::chrono::steady_clock;
  for (auto last = Clock::now(); !stop.stop_requested(); nap(tick_seconds)) {
    const auto before = std::exchange(last, Clock::now());
    advance_clocks(std::chrono::duration<double>(last - before).count());
    read_messages();
    if (now_ - last_beat_ >= beat_seconds) {
      last_beat_ = now_;
      control_.beat(pulses_[control_.rank()]);
    }
    if (now_ >= deaf_until_) decide();
  }
}

void Watchdog::advance_clocks(double seconds) {
  if (seconds > longest_tick_seconds) {
    // Catch up before judging: the whole job may have been suspended, or have ended without us.
    seconds = longest_tick_seconds;
    deaf_until_ = now_ + seconds + 2 * beat_seconds;
  }
  now_ += seconds;
  for (int rank = 0; rank < (control_.rank() == 0 ? control_.size() : 1); ++rank) {
    pulses_[rank].silent_seconds += seconds;
  }

  Pulse& own = pulses_[control_.rank()];
  const std::uint64_t progress = activity_.progress;
  own.silent_seconds = 0;
  own.idle_seconds =
      std::exchange(seen_progress_, progress) == progress ? own.idle_seconds + seconds : 0;
  own.waiting = activity_.waits > 0;
  std::strncpy(own.phase.data(), activity_.phase, own.phase.size() - 1);
}

void Watchdog::read_messages() {
  while (const auto message = control_.receive()) {
    switch (message->kind) {
      case Control::heartbeat:
        pulses_[message->from] = deserialize<Pulse>(message->bytes);
        break;
      case Control::report:
        consider(deserialize<Failure>(message->bytes));
        break;
      case Control::claim:
        if (!claimant_ || message->from < *claimant_) claimant_ = message->from;
        claimed_at_ = now_;
        consider(deserialize<Failure>(message->bytes));
        break;
      case Control::verdict:
        obey(deserialize<Status>(message->bytes), message->from);
      case Control::goodbye:
      case Control::dismissal:
        break;
    }
  }

  const std::scoped_lock lock(mutex_);
  if (auto own = std::exchange(own_failure_, std::nullopt)) {
    if (control_.rank() != 0) control_.send(Control::report, 0, serialize(*own));
    consider(std::move(*own));
  }
}

void Watchdog::consider(Failure failure) {
  if (!failure_) failed_at_ = now_;
  if (!failure_ || failure.rank < failure_->rank) failure_ = std::move(failure);
}

void Watchdog::decide() {
  const int rank = control_.rank();
  if (claimant_) {
    const double age = now_ - claimed_at_;
    if (*claimant_ == rank && age > election_seconds) announce();
    if (age > 2 * (election_seconds + hook_seconds)) abort_job(failure_->status);  // it died too
    return;
  }

  if (!failure_) {
    // Away from rank 0, only its silence can be judged: the others' progress is not known.
    const bool can_judge = rank == 0 || pulses_[0].silent_seconds > silence_seconds;
    const auto known = std::span(pulses_).first(rank == 0 ? pulses_.size() : 1);
    if (auto stall = can_judge ? find_stall(known, activity_.timeout_seconds) : std::nullopt) {
      consider(std::move(*stall));
    }
    return;
  }

  // Low ranks go first, so that a large job does not flood itself with claims.
  const double delay = control_.size() == 1 ? 0 : collect_seconds * (1 + 2 * std::log2(rank + 1));
  if (now_ - failed_at_ < delay) return;
  if (rank != 0 && pulses_[0].silent_seconds < silence_seconds) return;
  control_.send_to_others(Control::claim, serialize(*failure_));
  claimant_ = rank;
  claimed_at_ = now_;
  if (rank == 0) announce();
}

void Watchdog::announce() {
  message_ = describe(*failure_, hosts_[failure_->rank], control_.size());
  print_last_words(message_);

  ignore_termination();
  is_reporter_ = true;
  ending_ = true;
  if (linger(2 * acts_start_seconds, [&] { return acts_ != Acts::not_begun; })) {
    linger(hook_seconds, [&] { return acts_ == Acts::done; });
  }
  control_.send_to_others(Control::verdict, serialize(failure_->status));
  // An abort buries the message under MPI's own, and under Slurm's pmi2 it loses the status. So it
  // is only for ranks that do not answer.
  if (!linger(acts_start_seconds, [&] { return control_.goodbyes() >= control_.size() - 1; })) {
    abort_job(failure_->status);
  }
  control_.send_to_others(Control::dismissal, Bytes(1));
  linger(acts_start_seconds, [&] { return control_.has_sent_all(); });
  exit_now(failure_->status);
}

void Watchdog::obey(Status status, int reporter) {
  ignore_termination();
  ending_ = true;
  linger(acts_start_seconds, [&] { return acts_ == Acts::done; });
  control_.send(Control::goodbye, reporter, Bytes(1));
  linger(exit_seconds, [&] { return control_.is_dismissed(); });
  exit_now(status);
}

bool Watchdog::linger(double seconds, const std::function<bool()>& done) {
  // Briefly, so that all ranks exit before the launcher kills any, which would change the status.
  constexpr double nap_seconds = 0.0005;
  for (int naps = 0; !done() && naps * nap_seconds < seconds; ++naps) {
    if (!control_.receive()) nap(nap_seconds);
  }
  return done();
}

}  // namespace sparsedist
