#include "io/data/events/user_events.hpp"

#include <cmath>
#include <numeric>

#include "io/data/load/sample_reader.hpp"
#include "io/data/scramble.hpp"
#include "io/data/text.hpp"
#include "mpi/error.hpp"

namespace sparsedist {
namespace {

double bytes_per_event(const EventSource& source, const LogLayout& layout) {
  const DataFiles& files = source.set.files();
  const std::vector<double> sizes = files.mean_bag_sizes();
  const auto texts = sizes.begin() + files.features;
  // A column's ids may be there twice, for its own sake and a history's.
  const double words = LogRowHead::words + layout.numbers + layout.event_text(layout.texts()) +
                       2 * std::reduce(sizes.begin(), texts);
  return 8 * words + std::reduce(texts, sizes.end());
}

double log_bytes(std::span<const EventSource> sources, const LogLayout& layout) {
  double total = 0;
  for (const EventSource& source : sources)
    total += source.set.size() * bytes_per_event(source, layout);
  return total;
}

/// Every bucket is read from every round's run, so a huge log takes larger ones.
double bytes_per_bucket(double total, double sort_bytes) {
  return std::clamp(total / 1024, sort_bytes, 16 * sort_bytes);
}

std::int64_t buckets_for(double total, double sort_bytes, int members) {
  const double rounds = total / bytes_per_bucket(total, sort_bytes) / members;
  return (1 + static_cast<std::int64_t>(rounds)) * members;
}

/// Turns one source's columns into events.
class EventDealer {
 public:
  EventDealer(const EventSource& source, const DataSpec& spec, const LogLayout& layout)
      : source_(source), spec_(spec), reader_(source.set.files()) {
    const Recipe& recipe = source.recipe;
    for (const DenseColumn& column : spec.dense) {
      const auto found = std::ranges::find_if(recipe.spec.dense, [&](const DenseColumn& own) {
        return own.name == column.name && own.element == column.element;
      });
      number_columns_.push_back(
          found == recipe.spec.dense.end() ? -1 : found - recipe.spec.dense.begin());
    }
    for (std::size_t t = 0; t < recipe.targets().size(); ++t)
      number_columns_.push_back(recipe.spec.dense.size() + t);
    number_columns_.resize(layout.numbers, -1);

    const std::vector<int> weights = recipe.weight_columns();
    for (const FeatureSpec& feature : spec.features) bag_columns_.push_back(recipe.bag_of(feature));
    for (std::size_t f = 0; f < spec.features.size(); ++f) {
      if (spec.features[f].is_weighted)
        bag_columns_.push_back(bag_columns_[f] < 0 ? -1 : weights[bag_columns_[f]]);
    }

    const auto as_typed = [&](const std::string& column) {
      const std::size_t place = std::ranges::find(recipe.copy, column) - recipe.copy.begin();
      return place < recipe.copy.size() ? static_cast<int>(recipe.batch_bags() + place)
                                        : recipe.spelling_of(column);
    };
    text_columns_.push_back(spec.retrieval() && source.is_of_train ? as_typed(spec.item) : -1);
    for (const std::string& column : layout.copied) text_columns_.push_back(as_typed(column));
    for (const std::string& column : layout.spelled)
      text_columns_.push_back(source.has_texts ? recipe.spelling_of(column) : -1);
  }

  void deal(std::int64_t first, std::int64_t count, Buckets& buckets) {
    rows_.resize(0);
    source_.set.add_rows(first, count, rows_);
    read_columns();
    for (std::int64_t i = 0; i < count; ++i) {
      const LogRowHead head = head_of(i);
      LogRowWriter event = buckets.add(scale_below(head.user, buckets.count()), head);
      std::uint64_t* bits = event.add(std::ssize(numbers_));
      for (const Array<double>& column : numbers_) {
        const bool is_missing = column.size() == 0 || std::isnan(column[i]);
        *bits++ = std::bit_cast<std::uint64_t>(is_missing ? double{NAN} : column[i]);
      }
      for (std::size_t c = 0; c < bag_columns_.size(); ++c) add_bag(c, i, event);
      for (const auto& texts : texts_)
        event.add_text(texts.empty() ? std::string_view() : texts[i]);
    }
  }

 private:
  void read_columns() {
    const Recipe& recipe = source_.recipe;
    const auto text = [&](int column) {
      return column < 0 ? std::vector<std::string>() : reader_.read_text(column);
    };
    reader_.choose(rows_);
    reader_.read_labels_and_weights(window_);
    users_ = text(recipe.spelling_of(recipe.spec.user));
    items_ = text(recipe.spelling_of(recipe.spec.item));
    if (!recipe.time.empty()) reader_.read_dense(recipe.time_column(), times_);
    numbers_.resize(number_columns_.size());
    for (std::size_t c = 0; c < numbers_.size(); ++c) {
      if (number_columns_[c] >= 0) reader_.read_dense(number_columns_[c], numbers_[c]);
    }
    window_.features.resize(bag_columns_.size());
    for (std::size_t c = 0; c < bag_columns_.size(); ++c) {
      if (bag_columns_[c] >= 0) reader_.read_bags(bag_columns_[c], window_.features[c]);
    }
    texts_.resize(text_columns_.size());
    std::ranges::transform(text_columns_, texts_.begin(), text);
  }

  LogRowHead head_of(std::int64_t i) const {
    const auto key = [](const std::string& name) {
      return hash_at(0, std::as_bytes(std::span(name)));
    };
    LogRowHead head{.row = source_.first_row + rows_[i],
                    .time = times_.size() > 0 ? times_[i] : 0,
                    .label = window_.labels[i],
                    .weight = window_.weights[i],
                    .fields = static_cast<int>(1 + bag_columns_.size() + texts_.size()),
                    .has_user = !users_[i].empty(),
                    .has_item = !items_.empty() && !items_[i].empty(),
                    .is_held = source_.is_held,
                    .is_of_train = source_.is_of_train};
    head.user = head.has_user ? key(users_[i]) : scramble(0, head.row);
    if (head.has_item) head.item = key(items_[i]);
    if (!std::isnan(head.time)) return head;
    if (head.has_user && head.has_item) {
      throw InputError("{}: column {}: the event of user {} with item {} has no time",
                       spec_.eval[0].path, in_quotes(spec_.time), in_quotes(users_[i]),
                       in_quotes(items_[i]));
    }
    head.time = -HUGE_VAL;
    return head;
  }

  void add_bag(std::size_t c, std::int64_t i, LogRowWriter& event) const {
    if (bag_columns_[c] < 0) return event.add(WordSpan());
    const WindowBags& bags = window_.features[c];
    const std::int64_t begin = bags.offset(i), size = bags.offset(i + 1) - begin;
    const bool is_narrow = source_.set.files().id_bytes == 4;
    std::uint64_t* ids = event.add(size);
    for (std::int64_t k = 0; k < size; ++k) {
      ids[k] = is_narrow ? element_at<std::uint32_t>(bags.ids.data(), begin + k)
                         : element_at<std::uint64_t>(bags.ids.data(), begin + k);
    }
  }

  const EventSource& source_;
  const DataSpec& spec_;
  SampleReader reader_;
  // The source's column for each of an event's, or -1:
  std::vector<int> number_columns_, bag_columns_, text_columns_;

  // Of the rows being dealt:
  Array<std::int64_t> rows_;
  Window window_;
  std::vector<std::string> users_, items_;
  Array<double> times_;
  std::vector<Array<double>> numbers_;
  std::vector<std::vector<std::string>> texts_;
};

}  // namespace

UserEvents::UserEvents(Crew& crew, const DataSpec& spec, const LogLayout& layout,
                       std::span<const EventSource> sources, const std::filesystem::path& path,
                       std::int64_t sort_bytes)
    : crew_(crew),
      spec_(spec),
      buckets_(crew, path, buckets_for(log_bytes(sources, layout), sort_bytes, crew.size())) {
  constexpr std::int64_t rows_at_once = 4096;
  const double round_bytes = bytes_per_bucket(log_bytes(sources, layout), sort_bytes);
  for (const EventSource& source : sources) {
    EventDealer dealer(source, spec, layout);
    const std::int64_t rows = source.set.size();
    const double fitting = round_bytes / bytes_per_event(source, layout);
    const std::int64_t share = 1 + std::min(static_cast<std::int64_t>(fitting), rows / crew.size());
    for (std::int64_t round = 0; round < rows; round += share * crew.size()) {
      const std::int64_t begin = round + share * crew.rank(), end = std::min(begin + share, rows);
      for (std::int64_t first = begin; first < end; first += rows_at_once) {
        dealer.deal(first, std::min(rows_at_once, end - first), buckets_);
        crew.report_progress();
      }
      buckets_.end_round();
    }
  }
  buckets_.finish();
}

void UserEvents::for_each_user(const std::function<void(std::span<const LogRow>)>& use,
                               const std::function<void()>& end_round) {
  for (std::int64_t bucket = crew_.rank(); bucket < buckets(); bucket += crew_.size()) {
    std::span<LogRow> rows = buckets_.load(bucket);
    std::sort(rows.begin(), rows.end(), [](const LogRow& a, const LogRow& b) {
      return a.user != b.user   ? a.user < b.user
             : a.time != b.time ? a.time < b.time
                                : a.row < b.row;
    });
    while (!rows.empty()) {
      std::size_t count = 1;
      while (count < rows.size() && rows[count].user == rows[0].user) ++count;
      if (spec_.has_holdout() && spec_.holdout_by == HoldoutBy::last)
        hold_out_last(rows.first(count));
      use(rows.first(count));
      rows = rows.subspan(count);
    }
    end_round ? end_round() : crew_.meet();
  }
  buckets_.unload();
}

void UserEvents::hold_out_last(std::span<LogRow> rows) const {
  const auto is_event = [&](const LogRow& row) { return row.has_item || !spec_.retrieval(); };
  const auto last = std::find_if(rows.rbegin(), rows.rend(), is_event);
  if (last != rows.rend()) last->is_held = std::any_of(last + 1, rows.rend(), is_event);
}

}  // namespace sparsedist
