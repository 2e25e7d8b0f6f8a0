#pragma once

// Each user's events, oldest first, with only what histories hold. A sample names a slice of them,
// so histories of any length take space in proportion to the events.
//
// An event is its item's number, if every place is a target; its time, if the model reads times;
// and for each history a count, that many ids, and perhaps their weights.

#include <array>
#include <memory>

#include "io/data/events/log_row.hpp"
#include "io/files/whole_file.hpp"
#include "lib/spec/schema.hpp"

namespace sparsedist {

/// As a sample holds it, in a bag. A sample has one for its history, and one for a query's lists.
struct LogSlice {
  using Bag = std::array<std::uint64_t, 5>;

  Slice slice;
  std::uint64_t count = 0;  ///< of a history's events, or of the items seen, which come first
};

struct HistoryLog {
  /// Collective.
  HistoryLog(Crew& crew, const std::filesystem::path& path, Schema of,
             std::shared_ptr<const WholeFile> folder_claim);

  const Schema schema;
  std::vector<int> histories;  ///< which features are
  int longest = 0;
  bool has_items = false, has_times = false;
  std::shared_ptr<const WholeFile> claim;  ///< on the leader; the file's folder goes with it
  SharedFile file;
};

class HistoryWriter {
 public:
  /// It refers to both.
  HistoryWriter(Crew& crew, HistoryLog& log);

  /// Later events do not follow the earlier ones.
  void restart();
  /// `bag(column)` gives the event's ids in a bag column.
  template <class BagOf>
  void add(std::uint32_t item, double time, const BagOf& bag) {
    if (log_.histories.empty()) return;
    if (log_.has_items) words_.push_back(item);
    if (log_.has_times) words_.push_back(std::bit_cast<std::uint64_t>(time));
    for (const int f : log_.histories) {
      add_ids(bag(f));
      if (const int weights = log_.schema.features[f].weights; weights >= 0) append(bag(weights));
    }
    marks_.push_back({words_.size(), marks_.back().sum + sum_from(marks_.back().end)});
  }

  /// The latest events. Adds the sizes of their histories to `ids`, by feature.
  LogSlice latest(std::span<std::int64_t> ids) const;
  /// Ends the events, as `restart` does.
  LogSlice add_lists(WordSpan seen, WordSpan relevant);
  /// Collective.
  void end_round();

 private:
  /// After an event.
  struct Mark {
    std::int64_t end;
    std::uint64_t sum;
  };

  void append(WordSpan words) { words_.append(words.data(), std::ssize(words)); }
  void add_ids(WordSpan ids);
  std::uint64_t sum_from(std::int64_t begin) const;

  Crew& crew_;
  HistoryLog& log_;
  Words words_;                           ///< of this round
  std::vector<Mark> marks_;               ///< one more than there are events
  std::vector<std::int64_t> ids_before_;  ///< [marks, histories]
};

}  // namespace sparsedist
