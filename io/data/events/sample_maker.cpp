#include "io/data/events/sample_maker.hpp"

#include <cmath>

namespace sparsedist {
namespace {

void sort_distinct(std::vector<std::uint64_t>& values) {
  std::ranges::sort(values);
  values.erase(std::unique(values.begin(), values.end()), values.end());
}

}  // namespace

void LogTally::add(const LogTally& other) {
  without_user += other.without_user;
  without_item += other.without_item;
  unknown_items += other.unknown_items;
  repeats += other.repeats;
  without_history += other.without_history;
  samples_without_holdout += other.samples_without_holdout;
  train_ids.resize(other.train_ids.size());
  eval_ids.resize(other.eval_ids.size());
  for (std::size_t f = 0; f < train_ids.size(); ++f) {
    train_ids[f] += other.train_ids[f];
    eval_ids[f] += other.eval_ids[f];
  }
}

SampleMaker::SampleMaker(Crew& crew, const Recipes& recipes, DataUse use, const LogLayout& layout,
                         HistoryLog& log, SampleFile& train, SampleFile& eval)
    : use_(use),
      layout_(layout),
      schema_(log.schema),
      retrieval_(schema_.retrieval()),
      stride_(log.has_items ? log.longest : 0),
      catalogued_(layout.event_bags, -1),
      history_(crew, log),
      train_(train),
      eval_(eval) {
  if (retrieval_) numbers_ = ItemNumbers(schema_.catalogue->keys);
  tally.train_ids = tally.eval_ids = std::vector<std::int64_t>(schema_.features.size());
  for (const int f : log.histories) {
    const FeatureSpec& feature = recipes.spec.features[f];
    if (recipes.eval.bag_of(feature) >= 0) continue;
    const int source = catalogued_[f] = catalogued_source(recipes.spec, feature);
    if (source >= 0 && feature.is_weighted)
      catalogued_[schema_.features[f].weights] = schema_.features[source].weights;
  }
}

void SampleMaker::add_user(std::span<const LogRow> rows) {
  const bool makes_queries = retrieval_ && use_ != DataUse::prediction;
  const bool has_held_rows = std::ranges::any_of(rows, &LogRow::is_held);
  count(rows);
  if (has_held_rows) count_repeats(rows);
  const bool is_asked_for = has_held_rows || use_ == DataUse::recommendation;
  if (use_ == DataUse::training || (makes_queries && is_asked_for)) add_training(rows);
  if (is_asked_for) makes_queries ? add_query(rows) : add_held_rows(rows);
}

void SampleMaker::end_round() {
  history_.end_round();
  train_.end_round();
  eval_.end_round();
}

void SampleMaker::count(std::span<const LogRow> rows) {
  std::int64_t events = 0;
  for (const LogRow& row : rows) {
    tally.without_user += !row.has_user;
    tally.without_item += !row.has_item;
    tally.unknown_items += row.has_item && !is_event(row);
    events += row.is_of_train && (row.has_item || !retrieval_);
  }
  tally.samples_without_holdout +=
      stride_ > 0 ? steps_per_epoch(std::max<std::int64_t>(events - 1, 0), stride_) : events;
}

void SampleMaker::count_repeats(std::span<const LogRow> rows) {
  trained_.clear();
  for (const LogRow& row : rows) {
    if (row.is_of_train && row.has_item) trained_.emplace_back(row.item, row.time);
  }
  std::ranges::sort(trained_);
  for (const LogRow& row : rows) {
    tally.repeats += !row.is_of_train && row.has_item &&
                     std::ranges::binary_search(trained_, std::pair(row.item, row.time));
  }
}

void SampleMaker::add_training(std::span<const LogRow> rows) {
  const auto trains = [&](const LogRow& row) { return !row.is_held && is_event(row); };
  const std::int64_t events = stride_ > 0 ? std::ranges::count_if(rows, trains) : 0;
  history_.restart();
  for (std::int64_t place = 0; const LogRow& row : rows) {
    if (!trains(row)) continue;
    const bool is_sample = stride_ == 0 || (place > 0 && (events - 1 - place) % stride_ == 0);
    if (is_sample && use_ == DataUse::training)
      write(train_, row, {.history = history_.latest(tally.train_ids), .target = numbers_.of(row)});
    remember(row);
    ++place;
  }
}

void SampleMaker::add_held_rows(std::span<const LogRow> rows) {
  history_.restart();
  for (const LogRow& row : rows) {
    if (row.is_held) {
      const LogSlice history = history_.latest(tally.eval_ids);
      tally.without_history += history.count == 0;
      write(eval_, row, {.history = history, .target = numbers_.of(row), .texts = &row});
    }
    if (is_event(row)) remember(row);
  }
}

/// After `add_training`, whose events are its history.
void SampleMaker::add_query(std::span<const LogRow> rows) {
  if (!rows[0].has_user) return;
  const LogRow *latest = nullptr, *first = nullptr;
  seen_.clear();
  relevant_.clear();
  for (const LogRow& row : rows) {
    const bool is_relevant = row.is_held && row.has_item;
    if (is_relevant) relevant_.push_back(row.item);
    if (!row.is_held) latest = &row;
    if (!row.is_held && is_event(row)) seen_.push_back(numbers_.of(row));
    if ((is_relevant || use_ == DataUse::recommendation) && (!first || row.row < first->row))
      first = &row;
  }
  if (!first) return;
  sort_distinct(seen_);
  sort_distinct(relevant_);
  for (std::uint64_t& item : relevant_) item = numbers_.of(item);
  std::ranges::sort(relevant_);
  const LogSlice history = history_.latest(tally.eval_ids);
  write(eval_, latest ? *latest : *first,
        {history, history_.add_lists(seen_, relevant_), no_item, first, true});
}

void SampleMaker::remember(const LogRow& event) {
  const std::uint32_t item = numbers_.of(event);
  history_.add(item, event.time, [&](int column) -> WordSpan {
    if (catalogued_[column] < 0) return event.bag(column);
    const auto& [offsets, ids] = schema_.catalogue->bags[catalogued_[column]];
    return {ids.data() + offsets[item], ids.data() + offsets[item + 1]};
  });
}

bool SampleMaker::is_hidden(const Feature& feature, const LogRow& row, bool is_query) const {
  if (feature.is_history() || (is_query && feature.is_of_item)) return true;
  return feature.is_user_id && (is_query || row.is_held) &&
         !std::ranges::binary_search(schema_.catalogue->users, row.user);
}

void SampleMaker::write(SampleFile& file, const LogRow& row, const Parts& parts) {
  LogRowHead head = row;
  head.fields = layout_.sample_text(layout_.texts());
  if (parts.texts) head.row = parts.texts->row;
  if (parts.is_query) head.weight = 1;
  LogRowWriter sample = file.add(head);

  std::uint64_t* numbers = sample.add(layout_.numbers);
  std::ranges::copy(row.numbers(), numbers);
  for (std::size_t d = 0; parts.is_query && d < schema_.dense.size(); ++d) {
    if (schema_.dense[d].is_of_item) numbers[d] = std::bit_cast<std::uint64_t>(double{NAN});
  }

  bags_.assign(layout_.batch_bags, {});
  for (int f = 0; f < std::ssize(schema_.features); ++f) {
    const Feature& feature = schema_.features[f];
    if (is_hidden(feature, row, parts.is_query)) continue;
    bags_[f] = row.bag(f);
    if (feature.weights >= 0) bags_[feature.weights] = row.bag(feature.weights);
  }
  const std::uint64_t target = parts.target;
  if (target != no_item) bags_[retrieval_->targets] = {&target, 1};
  for (const WordSpan bag : bags_) sample.add(bag);

  for (const LogSlice& named : {parts.history, parts.lists}) {
    const auto bag = std::bit_cast<LogSlice::Bag>(named);
    sample.add(named.slice.size > 0 ? WordSpan(bag) : WordSpan());
  }
  for (int t = 0; t < layout_.texts(); ++t)
    sample.add(parts.texts ? parts.texts->field(layout_.event_text(t)) : WordSpan());
}

}  // namespace sparsedist
