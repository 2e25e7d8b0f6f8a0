// Which samples make each batch.

#include <deque>

#include "io/data/data.hpp"
#include "io/data/load/history_reader.hpp"
#include "io/data/load/loader.hpp"
#include "io/data/load/stream_windows.hpp"
#include "mpi/error.hpp"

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

  std::int64_t largest_share() const { return share_begin(std::min(batch, samples), 1, ranks); }

  std::int64_t samples;
  std::int64_t batch;
  int rank;
  int ranks;
};

/// In file order. If the batching has fewer samples than the set, they are spread evenly over it.
class OrderedReader final : public BatchReader {
 public:
  OrderedReader(std::shared_ptr<const SampleSet> set, const Batching& batching)
      : set_(std::move(set)), batching_(batching) {}

  const DataFiles& files() const override { return set_->files(); }

  std::span<const WindowPiece> read(std::int64_t step, ReadingTeam& team) override {
    own_ = batching_.own(step);
    pieces_.clear();
    for (std::int64_t left = own_.size(); left > 0; left -= window_size) {
      if (windows_.size() == pieces_.size()) windows_.emplace_back();
      pieces_.push_back({&windows_[pieces_.size()], 0, std::min(left, window_size)});
    }
    team.run(std::ssize(pieces_), [this](auto& member, std::int64_t i) { load(i, member); });
    return pieces_;
  }

 private:
  static constexpr std::int64_t window_size = 512;

  void load(std::int64_t piece, ReadingTeam::Member& member) {
    const std::int64_t first = own_.begin + piece * window_size, count = pieces_[piece].count;
    member.rows.resize(0);
    if (batching_.samples == set_->size()) {
      set_->add_rows(first, count, member.rows);
    } else {
      for (__int128_t i = first; i < first + count; ++i) {
        set_->add_rows(static_cast<std::int64_t>(i * set_->size() / batching_.samples), 1,
                       member.rows);
      }
    }
    member.reader.choose(member.rows);
    member.reader.read(windows_[piece]);
  }

  std::shared_ptr<const SampleSet> set_;
  Batching batching_;
  Range own_;
  std::deque<Window> windows_;
  std::vector<WindowPiece> pieces_;
};

/// Unless the streams divide the batch, each gives one sample more at some steps, and so the edges
/// of a rank's part wander.
std::vector<int> streams_that_may_feed(const Batching& batching) {
  const std::int64_t batch = std::min(batching.batch, batching.samples);
  const std::int64_t first = share_begin(batch, batching.rank, batching.ranks);
  const std::int64_t end = share_begin(batch, batching.rank + 1, batching.ranks);
  std::vector<int> streams;
  for (int stream = 0; stream < Shuffle::streams; ++stream) {
    if (stream * (batch / Shuffle::streams) < end &&
        (stream + 1) * Shuffle::taken_from(0, batch) > first) {
      streams.push_back(stream);
    }
  }
  return streams;
}

class ShuffledReader final : public BatchReader {
 public:
  ShuffledReader(std::shared_ptr<const SampleSet> set, const Batching& batching, std::uint64_t seed)
      : set_(std::move(set)),
        batching_(batching),
        windows_(*set_, seed, streams_that_may_feed(batching)) {}

  const DataFiles& files() const override { return set_->files(); }

  std::span<const WindowPiece> read(std::int64_t step, ReadingTeam& team) override {
    const Range global = batching_.global(step);
    const Range own = batching_.own(step);
    windows_.begin_step(batching_.epoch(step));
    pieces_.clear();
    for (std::int64_t stream = 0, position = global.begin; position < own.end; ++stream) {
      const Range taken{Shuffle::taken_from(stream, global.begin),
                        Shuffle::taken_from(stream, global.end)};
      const std::int64_t shift = taken.begin - position;
      windows_.take(
          stream, {std::max(taken.begin, own.begin + shift), std::min(taken.end, own.end + shift)},
          pieces_);
      position += taken.size();
    }
    windows_.look_ahead(own.size());
    windows_.read(team);
    return pieces_;
  }

 private:
  std::shared_ptr<const SampleSet> set_;
  Batching batching_;
  StreamWindows windows_;
  std::vector<WindowPiece> pieces_;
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
  return start_loader(with_histories(std::move(reader), true), data.loader, range.first_step,
                      range.end_step, batching.largest_share());
}

std::unique_ptr<BatchSource> evaluation_batches(const Data& data, const EvaluationRange& range) {
  const std::int64_t samples =
      range.max_samples > 0 ? std::min(range.max_samples, data.eval_samples) : data.eval_samples;
  const Batching batching{samples, range.batch, data.rank, data.ranks};
  return start_loader(with_histories(std::make_unique<OrderedReader>(data.eval, batching), false),
                      data.loader, 0, steps_per_epoch(samples, range.batch),
                      batching.largest_share());
}

std::vector<std::string> copied_cells(const Data& data, std::size_t column, std::int64_t first,
                                      std::int64_t count) {
  const DataFiles& files = data.eval->files();
  Array<std::int64_t> rows;
  data.eval->add_rows(first, count, rows);
  SampleReader reader(files);
  reader.choose(rows);
  return reader.read_text(files.features + column);
}

EvaluationCells::EvaluationCells(const Data& data)
    : set_(data.eval), reader_(set_ ? std::make_shared<SampleReader>(set_->files()) : nullptr) {}

std::vector<std::string> EvaluationCells::read(const std::string& column,
                                               std::span<const std::int64_t> rows) {
  if (rows.empty()) return {};
  const DataFiles& files = set_->files();
  const auto found = std::ranges::find(files.spelled, column);
  if (found == files.spelled.end()) throw Error("the text of column '{}' was not kept", column);
  if (!std::ranges::equal(rows, chosen_)) {
    reader_->choose(rows);
    chosen_.assign(rows.begin(), rows.end());
  }
  return reader_->read_text(files.bag_columns - (files.spelled.end() - found));
}

}  // namespace sparsedist
