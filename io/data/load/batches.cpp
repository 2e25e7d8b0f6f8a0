// Which samples make each batch.

#include "io/data/data.hpp"
#include "io/data/load/loader.hpp"
#include "io/data/load/sample_reader.hpp"
#include "io/data/load/shuffle.hpp"

namespace sparsedist {
namespace {

using Range = Shuffle::Range;

/// Cuts epochs of `samples` into global batches, and those into the ranks' parts.
struct Batching {
  std::int64_t epoch(std::int64_t step) const { return step / steps_per_epoch(samples, batch); }

  /// Positions within the epoch.
  Range global(std::int64_t step) const {
    const std::int64_t begin = step % steps_per_epoch(samples, batch) * batch;
    return {begin, std::min(begin + batch, samples)};
  }

  Range own(std::int64_t step) const {
    const Range whole = global(step);
    return {whole.begin + share_begin(whole.size(), rank, ranks),
            whole.begin + share_begin(whole.size(), rank + 1, ranks)};
  }

  std::int64_t largest_share() const { return std::min(batch, samples) / ranks + 1; }

  std::int64_t samples;
  std::int64_t batch;
  int rank;
  int ranks;
};

Samples room_for(const DataFiles& files, std::int64_t count) {
  Samples samples(files.dense_columns, files.features);
  samples.reserve(count, files.mean_bag_sizes());
  return samples;
}

/// In file order. If the batching has fewer samples than the set, they are spread evenly over it.
class OrderedReader final : public BatchReader {
 public:
  OrderedReader(std::shared_ptr<const SampleSet> set, const Batching& batching)
      : set_(std::move(set)),
        batching_(batching),
        reader_(set_->files()),
        samples_(room_for(set_->files(), batching.largest_share())) {
    reader_.reserve(batching.largest_share());
  }

  const Samples& read(std::int64_t step) override {
    const Range own = batching_.own(step);
    rows_.resize(0);
    if (batching_.samples == set_->size()) {
      set_->add_rows(own.begin, own.size(), rows_);
    } else {
      for (__int128_t i = own.begin; i < own.end; ++i) {
        set_->add_rows(static_cast<std::int64_t>(i * set_->size() / batching_.samples), 1, rows_);
      }
    }
    reader_.choose(rows_);
    reader_.read(samples_);
    return samples_;
  }

 private:
  std::shared_ptr<const SampleSet> set_;
  Batching batching_;
  SampleReader reader_;
  Array<std::int64_t> rows_;
  Samples samples_;
};

/// Holds a window of each stream that feeds this rank's part of the batch.
class ShuffledReader final : public BatchReader {
 public:
  ShuffledReader(std::shared_ptr<const SampleSet> set, const Batching& batching, std::uint64_t seed)
      : set_(std::move(set)),
        batching_(batching),
        shuffle_(set_->size(), bytes_per_sample(set_->files()), seed),
        reader_(set_->files()),
        samples_(room_for(set_->files(), batching.largest_share())) {
    reader_.reserve(shuffle_.window_size());
    rows_.reserve(shuffle_.window_size());
    places_.reserve(shuffle_.window_size());
    // Unless the streams divide the batch, each gives one sample more at some steps, and so the
    // edges of this rank's part wander.
    const std::int64_t batch = std::min(batching.batch, batching.samples);
    const std::int64_t first = share_begin(batch, batching.rank, batching.ranks);
    const std::int64_t end = share_begin(batch, batching.rank + 1, batching.ranks);
    for (int stream = 0; stream < Shuffle::streams; ++stream) {
      const bool may_feed = stream * (batch / Shuffle::streams) < end &&
                            (stream + 1) * Shuffle::taken_from(0, batch) > first;
      windows_.push_back({room_for(set_->files(), may_feed ? shuffle_.window_size() : 0)});
    }
  }

  const Samples& read(std::int64_t step) override {
    const std::int64_t epoch = batching_.epoch(step);
    const Range global = batching_.global(step);
    const Range own = batching_.own(step);
    shuffle_.set_epoch(epoch);
    samples_.truncate(0);
    for (std::int64_t stream = 0, position = global.begin; position < own.end; ++stream) {
      const Range taken{Shuffle::taken_from(stream, global.begin),
                        Shuffle::taken_from(stream, global.end)};
      const std::int64_t shift = taken.begin - position;
      take(epoch, stream,
           {std::max(taken.begin, own.begin + shift), std::min(taken.end, own.end + shift)});
      position += taken.size();
    }
    return samples_;
  }

 private:
  struct Window {
    Samples samples;
    std::int64_t epoch = -1;
    Range positions;
  };

  /// In memory. It does not depend on the input's format, so neither does the order.
  static double bytes_per_sample(const DataFiles& files) {
    double values = 2.0 + files.dense_columns + files.features;
    for (const double size : files.mean_bag_sizes()) values += size;
    return 8 * values;
  }

  void take(std::int64_t epoch, int stream, Range wanted) {
    Window& window = windows_[stream];
    while (wanted.size() > 0) {
      if (window.epoch != epoch || !window.positions.contains(wanted.begin)) {
        window.epoch = epoch;
        window.positions = shuffle_.window_at(stream, wanted.begin);
        load(stream, window);
      }
      const std::int64_t count = std::min(wanted.end, window.positions.end) - wanted.begin;
      samples_.append(window.samples, wanted.begin - window.positions.begin, count);
      wanted.begin += count;
    }
  }

  void load(int stream, Window& window) {
    rows_.resize(0);
    for (Range left = window.positions; left.size() > 0;) {
      const Range dealt = shuffle_.dealt_to(stream, left);
      set_->add_rows(dealt.begin, dealt.size(), rows_);
      left.begin += dealt.size();
    }
    places_.resize(rows_.size());
    shuffle_.shuffle_window(stream, window.positions, places_);
    reader_.choose(rows_, places_);
    reader_.read(window.samples);
  }

  std::shared_ptr<const SampleSet> set_;
  Batching batching_;
  Shuffle shuffle_;
  SampleReader reader_;
  std::vector<Window> windows_;
  Array<std::int64_t> rows_;
  Array<std::int32_t> places_;
  Samples samples_;
};

}  // namespace

std::unique_ptr<BatchSource> training_batches(const Data& data, const TrainingRange& range) {
  const Batching batching{data.train_samples, range.batch, data.rank, data.ranks};
  std::unique_ptr<BatchReader> reader;
  if (data.shuffle) {
    reader = std::make_unique<ShuffledReader>(data.train, batching, range.seed);
  } else {
    reader = std::make_unique<OrderedReader>(data.train, batching);
  }
  return start_loader(std::move(reader), range.first_step, range.end_step);
}

std::unique_ptr<BatchSource> evaluation_batches(const Data& data, const EvaluationRange& range) {
  const std::int64_t samples =
      range.max_samples > 0 ? std::min(range.max_samples, data.eval_samples) : data.eval_samples;
  const Batching batching{samples, range.batch, data.rank, data.ranks};
  return start_loader(std::make_unique<OrderedReader>(data.eval, batching), 0,
                      steps_per_epoch(samples, range.batch));
}

std::vector<std::string> copied_cells(const Data& data, std::size_t column, std::int64_t first,
                                      std::int64_t count) {
  const DataFiles& files = data.eval->files();
  Array<std::int64_t> rows;
  data.eval->add_rows(first, count, rows);
  SampleReader reader(files);
  reader.choose(rows);
  IdColumn text;
  reader.read_bags(files.features + column, text);

  std::vector<std::string> cells;
  cells.reserve(count);
  for (std::int64_t i = 0; i < count; ++i) {
    cells.emplace_back(text.ids.data() + text.offsets[i], text.ids.data() + text.offsets[i + 1]);
  }
  return cells;
}

}  // namespace sparsedist
