#include "io/data/load/loader.hpp"

#include <array>
#include <condition_variable>
#include <mutex>
#include <thread>

namespace sparsedist {
namespace {

template <class T>
void copy_to_buffer(const Array<T>& values, PinnedBuffer<T>& buffer) {
  buffer.reset(values.size());
  std::ranges::copy(values, buffer.data());
}

void fill_batch(const Samples& samples, Batch& batch) {
  const std::int64_t count = batch.samples = samples.size();
  copy_to_buffer(samples.rows, batch.rows);
  copy_to_buffer(samples.labels, batch.labels);
  copy_to_buffer(samples.weights, batch.weights);

  const std::int64_t columns = std::ssize(samples.dense);
  batch.dense.reset(count * columns);
  for (std::int64_t i = 0; i < count; ++i) {
    for (std::int64_t d = 0; d < columns; ++d) batch.dense[i * columns + d] = samples.dense[d][i];
  }

  std::int64_t ids = 0;
  for (const IdColumn& bags : samples.features) ids += bags.ids.size();
  batch.ids.reset(ids);
  batch.offsets.reset(std::ssize(samples.features) * count + 1);
  std::int64_t* offsets = batch.offsets.data();
  std::int64_t ids_before = 0;
  for (const IdColumn& bags : samples.features) {
    offsets = std::transform(bags.offsets.begin(), bags.offsets.end() - 1, offsets,
                             [ids_before](std::int64_t offset) { return ids_before + offset; });
    std::ranges::copy(bags.ids, batch.ids.data() + ids_before);
    ids_before += bags.ids.size();
  }
  *offsets = ids;
}

class Loader final : public BatchSource {
 public:
  Loader(std::unique_ptr<BatchReader> reader, std::int64_t first_step, std::int64_t end_step)
      : reader_(std::move(reader)),
        first_step_(first_step),
        batches_(std::max<std::int64_t>(0, end_step - first_step)),
        thread_([this](const std::stop_token& stop) { read_ahead(stop); }) {}

  std::int64_t batches() const override { return batches_; }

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
  void read_ahead(const std::stop_token& stop) try {
    for (std::int64_t i = 0; i < batches_ && !stop.stop_requested(); ++i) {
      const Samples& samples = reader_->read(first_step_ + i);
      std::unique_lock lock(mutex_);
      if (!slot_freed_.wait(lock, stop, [&] { return i - taken_ < std::ssize(slots_); })) return;
      lock.unlock();
      fill_batch(samples, slots_[i % slots_.size()]);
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
                                          std::int64_t first_step, std::int64_t end_step) {
  return std::make_unique<Loader>(std::move(reader), first_step, end_step);
}

}  // namespace sparsedist
