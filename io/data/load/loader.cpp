#include "io/data/load/loader.hpp"

#include <array>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "io/data/load/batch_assembly.hpp"

namespace sparsedist {
namespace {

class Loader final : public BatchSource {
 public:
  Loader(std::unique_ptr<BatchReader> reader, const LoaderThreads& threads, std::int64_t first_step,
         std::int64_t end_step, std::int64_t most_samples)
      : reader_(std::move(reader)),
        first_step_(first_step),
        batches_(std::max<std::int64_t>(0, end_step - first_step)),
        most_samples_(most_samples),
        thread_([this, threads](const std::stop_token& stop) { read_ahead(stop, threads); }) {}

  std::int64_t batches() const override { return batches_; }
  std::int64_t most_samples() const override { return most_samples_; }

  bool try_take(Batch& batch) override {
    {
      const std::lock_guard lock(mutex_);
      if (taken_ == filled_) {
        if (failure_) std::rethrow_exception(failure_);
        return false;
      }
      std::swap(batch, slots_[taken_++ % slots_.size()]);
    }
    slot_freed_.notify_one();
    return true;
  }

 private:
  void read_ahead(const std::stop_token& stop, const LoaderThreads& threads) try {
    move_thread_to(threads.cores);  // OpenMP may have bound the one that started it to one core
    ReadingTeam team(reader_->files(), threads.count);
    BatchAssembly assembly(reader_->files());
    for (std::int64_t i = 0; i < batches_ && !stop.stop_requested(); ++i) {
      const std::span<const WindowPiece> pieces = reader_->read(first_step_ + i, team);
      std::unique_lock lock(mutex_);
      if (!slot_freed_.wait(lock, stop, [&] { return i - taken_ < std::ssize(slots_); })) return;
      lock.unlock();
      assembly.fill(slots_[i % slots_.size()], pieces, team);
      lock.lock();
      ++filled_;
    }
  } catch (...) {
    const std::lock_guard lock(mutex_);
    failure_ = std::current_exception();
  }

  std::unique_ptr<BatchReader> reader_;
  std::int64_t first_step_;
  std::int64_t batches_;
  std::int64_t most_samples_;

  std::mutex mutex_;
  std::condition_variable_any slot_freed_;
  std::array<Batch, 2> slots_;
  std::int64_t filled_ = 0;
  std::int64_t taken_ = 0;
  std::exception_ptr failure_;

  std::jthread thread_;  ///< last, so that it stops before the rest is destroyed
};

}  // namespace

std::unique_ptr<BatchSource> start_loader(std::unique_ptr<BatchReader> reader,
                                          const LoaderThreads& threads, std::int64_t first_step,
                                          std::int64_t end_step, std::int64_t most_samples) {
  return std::make_unique<Loader>(std::move(reader), threads, first_step, end_step, most_samples);
}

}  // namespace sparsedist
