#include "io/data/load/history_reader.hpp"

#include <deque>

#include "io/data/events/history_log.hpp"

namespace sparsedist {
namespace {

/// Both kinds of window have ids of 64 bits.
WordSpan bag_in(const WindowBags& bags, std::int64_t i) {
  const auto* ids = reinterpret_cast<const std::uint64_t*>(bags.ids.data());
  return {ids + bags.offset(i), ids + bags.offset(i + 1)};
}

void add_ids(WindowBags& bags, WordSpan ids) {
  auto* added = reinterpret_cast<std::uint64_t*>(bags.ids.extend(ids.size_bytes()));
  if (ids.size() == 1) {
    *added = ids[0];  // the usual case, and not worth a call
  } else {
    std::ranges::copy(ids, added);
  }
}

class HistoryReader final : public BatchReader {
 public:
  HistoryReader(std::unique_ptr<BatchReader> samples, bool is_training)
      : samples_(std::move(samples)), log_(*samples_->files().log), is_training_(is_training) {}

  const DataFiles& files() const override { return samples_->files(); }

  std::span<const WindowPiece> read(std::int64_t step, ReadingTeam& team) override {
    bare_ = samples_->read(step, team);
    if (windows_.size() < bare_.size()) windows_.resize(bare_.size());
    pieces_.clear();
    for (const WindowPiece& piece : bare_)
      pieces_.push_back({&windows_[pieces_.size()], 0, piece.count});
    team.run(std::ssize(bare_), [this](ReadingTeam::Member& member, std::int64_t i) {
      complete(bare_[i], member.words, windows_[i]);
    });
    return pieces_;
  }

 private:
  void complete(const WindowPiece& piece, Words& words, Window& window) const {
    const Window& bare = *piece.window;
    const auto copy_column = [&](const auto& from, auto& to, std::int64_t width) {
      to.resize(0);
      to.append(from.data() + piece.first * width, piece.count * width);
    };
    copy_column(bare.rows, window.rows, 1);
    copy_column(bare.labels, window.labels, 1);
    copy_column(bare.weights, window.weights, 1);
    copy_column(bare.dense, window.dense, files().dense_columns);

    const std::size_t columns = bare.features.size() - 2;
    window.features.resize(columns);
    for (WindowBags& bags : window.features) {
      bags.ids.resize(0);
      bags.offsets.resize(piece.count + 1);
      bags.offsets[0] = 0;
    }
    for (std::int64_t i = 0; i < piece.count; ++i) {
      const std::int64_t sample = piece.first + i;
      const std::int64_t events = fetch(bag_in(bare.features[columns], sample), words);
      add_history(words.data(), events, window.features);
      const std::int64_t seen = fetch(bag_in(bare.features[columns + 1], sample), words);
      if (words.size() > 0) {
        const RetrievalSpec& task = *log_.schema.retrieval();
        add_ids(window.features[task.seen], WordSpan(words).first(seen));
        add_ids(window.features[task.relevant], WordSpan(words).subspan(seen));
      }
      for (std::size_t f = 0; f < columns; ++f) {
        WindowBags& bags = window.features[f];
        add_ids(bags, bag_in(bare.features[f], sample));
        bags.offsets[i + 1] = bags.ids.size() / sizeof(std::uint64_t);
      }
    }
  }

  /// Replaces `words` by the slice that a bag names, and returns its count.
  std::int64_t fetch(WordSpan bag, Words& words) const {
    LogSlice::Bag named{};
    std::ranges::copy(bag, named.begin());
    const auto [slice, count] = std::bit_cast<LogSlice>(named);
    words.resize(0);
    log_.file.read(slice, words);
    return count;
  }

  void add_history(const std::uint64_t* next, std::int64_t events,
                   std::span<WindowBags> bags) const {
    const auto take = [&](std::size_t size) {
      return WordSpan(std::exchange(next, next + size), size);
    };
    for (std::int64_t left = events; left > 0; --left) {
      const WordSpan item = take(log_.has_items), time = take(log_.has_times);
      if (log_.has_items && is_training_ && left < events)
        add_ids(bags[log_.schema.retrieval()->targets], item);
      for (const int f : log_.histories) {
        const Feature& feature = log_.schema.features[f];
        const WordSpan count = take(1), ids = take(count[0]);
        const WordSpan weights = take(feature.weights < 0 ? 0 : count[0]);
        if (left > feature.history.length) continue;
        add_ids(bags[f], ids);
        add_ids(bags[feature.history.counts], count);
        if (feature.weights >= 0) add_ids(bags[feature.weights], weights);
        if (log_.has_times) add_ids(bags[feature.history.times], time);
      }
    }
  }

  std::unique_ptr<BatchReader> samples_;
  const HistoryLog& log_;
  bool is_training_;
  std::span<const WindowPiece> bare_;
  std::deque<Window> windows_;
  std::vector<WindowPiece> pieces_;
};

}  // namespace

std::unique_ptr<BatchReader> with_histories(std::unique_ptr<BatchReader> reader, bool is_training) {
  if (!reader->files().log) return reader;
  return std::make_unique<HistoryReader>(std::move(reader), is_training);
}

}  // namespace sparsedist
