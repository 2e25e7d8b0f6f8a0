#include "io/data/load/reading_team.hpp"

namespace sparsedist {

ReadingTeam::ReadingTeam(const DataFiles& files, int threads) {
  for (int thread = 0; thread < threads; ++thread) {
    Member& member = members_.emplace_back(files);
    if (thread == 0) continue;
    helpers_.emplace_back([this, &member](const std::stop_token& stop) { help(stop, member); });
  }
}

void ReadingTeam::run(std::int64_t count, const Work& work) {
  std::unique_lock lock(mutex_);
  work_ = &work;
  count_ = count;
  next_ = 0;
  ++round_;
  is_open_ = true;
  lock.unlock();
  if (count > 1) changed_.notify_all();

  take_items(members_.front());
  lock.lock();
  is_open_ = false;
  changed_.wait(lock, [&] { return working_ == 0; });
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void ReadingTeam::help(const std::stop_token& stop, Member& member) {
  std::unique_lock lock(mutex_);
  for (std::int64_t done = 0;
       changed_.wait(lock, stop, [&] { return is_open_ && round_ > done; });) {
    done = round_;
    ++working_;
    lock.unlock();
    take_items(member);
    lock.lock();
    if (--working_ == 0) changed_.notify_all();
  }
}

void ReadingTeam::take_items(Member& member) try {
  for (std::int64_t item = next_++; item < count_; item = next_++) (*work_)(member, item);
} catch (...) {
  const std::scoped_lock lock(mutex_);
  if (!failure_) failure_ = std::current_exception();
}

}  // namespace sparsedist
