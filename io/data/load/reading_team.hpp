#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

#include "io/data/load/sample_reader.hpp"

namespace sparsedist {

/// A loader's threads: the one that makes the team, and helpers that sleep between its calls.
class ReadingTeam {
 public:
  /// What each thread has to itself.
  struct Member {
    explicit Member(const DataFiles& files) : reader(files) {}

    SampleReader reader;
    Array<std::int64_t> rows;
    Array<std::int32_t> places;
    Array<std::uint64_t> words;
  };
  using Work = std::function<void(Member&, std::int64_t item)>;

  ReadingTeam(const DataFiles& files, int threads);

  /// Shares out the items [0, count), and returns once all are done. Rethrows one's error.
  void run(std::int64_t count, const Work& work);

 private:
  void help(const std::stop_token& stop, Member& member);
  void take_items(Member& member);

  std::deque<Member> members_;
  const Work* work_ = nullptr;
  std::int64_t count_ = 0;
  std::atomic<std::int64_t> next_ = 0;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::int64_t round_ = 0;
  bool is_open_ = false;  ///< a helper that wakes too late stays out, and nobody waits for it
  int working_ = 0;
  std::exception_ptr failure_;

  std::vector<std::jthread> helpers_;  ///< last, so that they stop before the rest is destroyed
};

}  // namespace sparsedist
