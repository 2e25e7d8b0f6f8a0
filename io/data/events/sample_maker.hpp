#pragma once

#include "io/data/events/history_log.hpp"
#include "io/data/events/item_census.hpp"
#include "io/data/events/sample_file.hpp"
#include "io/data/recipes.hpp"

namespace sparsedist {

/// What making samples showed.
struct LogTally {
  auto members() {
    return std::tie(without_user, without_item, unknown_items, repeats, without_history,
                    samples_without_holdout, train_ids, eval_ids);
  }
  void add(const LogTally& other);

  // Rows:
  std::int64_t without_user = 0, without_item = 0, unknown_items = 0;
  std::int64_t repeats = 0;          ///< events of the evaluation files that training has too
  std::int64_t without_history = 0;  ///< of the samples to evaluate or predict
  std::int64_t samples_without_holdout = 0;
  std::vector<std::int64_t> train_ids, eval_ids;  ///< in all histories, by feature
};

/// Turns each user's events into samples to train on, and rows or a query to evaluate.
class SampleMaker {
 public:
  /// It refers to all of these.
  SampleMaker(Crew& crew, const Recipes& recipes, DataUse use, const LogLayout& layout,
              HistoryLog& log, SampleFile& train, SampleFile& eval);

  void add_user(std::span<const LogRow> rows);
  /// Collective.
  void end_round();

  LogTally tally;

 private:
  /// What a sample has besides its row's own columns.
  struct Parts {
    LogSlice history, lists;
    std::uint32_t target = no_item;
    const LogRow* texts = nullptr;  ///< the row that has them, and whose number orders the sample
    bool is_query = false;
  };

  /// Under a retrieval task, only a row with an item of the catalogue is.
  bool is_event(const LogRow& row) const { return !retrieval_ || numbers_.of(row) != no_item; }
  void count(std::span<const LogRow> rows);
  void count_repeats(std::span<const LogRow> rows);
  void add_training(std::span<const LogRow> rows);
  void add_held_rows(std::span<const LogRow> rows);
  void add_query(std::span<const LogRow> rows);
  void remember(const LogRow& event);
  bool is_hidden(const Feature& feature, const LogRow& row, bool is_query) const;
  void write(SampleFile& file, const LogRow& row, const Parts& parts);

  DataUse use_;
  const LogLayout& layout_;
  const Schema& schema_;
  const RetrievalSpec* retrieval_;
  std::int64_t stride_;  ///< between a user's samples: the length of a window, or 0 for every row
  ItemNumbers numbers_;
  std::vector<int> catalogued_;  ///< by an event's bag column: the catalogue's in its place, or -1
  HistoryWriter history_;
  SampleFile &train_, &eval_;

  std::vector<WordSpan> bags_;
  std::vector<std::uint64_t> seen_, relevant_;
  std::vector<std::pair<std::uint64_t, double>> trained_;  ///< items and times
};

}  // namespace sparsedist
