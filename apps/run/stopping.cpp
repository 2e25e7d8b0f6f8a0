#include "apps/run/stopping.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdlib>
#include <ctime>

namespace sparsedist {
namespace {

constexpr double slow_disk_bytes_per_second = 100e6;
/// A large model comes with many nodes and a parallel file system.
constexpr double longest_guessed_save = 120;

const auto process_start = std::chrono::steady_clock::now();

double slurm_job_end() {
  const char* text = std::getenv("SLURM_JOB_END_TIME");
  const double end = text ? std::strtod(text, nullptr) : 0;
  return end > 0 ? elapsed_seconds() + end - static_cast<double>(std::time(nullptr)) : INFINITY;
}

}  // namespace

double elapsed_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - process_start).count();
}

TimeLimit::TimeLimit(std::optional<Duration> limit, double state_bytes)
    : end_(std::min(limit ? limit->seconds : INFINITY, slurm_job_end())),
      guessed_save_(
          std::min({state_bytes / slow_disk_bytes_per_second, longest_guessed_save, end_ / 4})) {}

void TimeLimit::note_step(double seconds) { step_ = seconds; }
void TimeLimit::note_evaluation(double seconds) { evaluation_ = std::max(evaluation_, seconds); }
void TimeLimit::note_save(double seconds) { save_ = std::max(save_, seconds); }

double TimeLimit::save_period() const {
  constexpr double shortest = 10;
  return std::max(shortest, 60 * (save_ > 0 ? save_ : guessed_save_));
}

bool TimeLimit::is_near() const {
  // Agreeing takes two steps, and an evaluation may begin just before the request.
  const double way_out = 3 * step_ + evaluation_ + (save_ > 0 ? 2 * save_ : guessed_save_);
  const double slack = std::min(end_ / 10, 30.0);
  return elapsed_seconds() + way_out + slack >= end_;
}

}  // namespace sparsedist
