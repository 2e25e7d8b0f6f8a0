// Logs of events, against a reference that keeps every row in memory.

#include <bit>
#include <map>
#include <numeric>
#include <random>
#include <set>

#include "tests/io/data/fixture.hpp"

namespace sparsedist {
namespace {

using Ids = std::vector<std::uint64_t>;

struct LoggedRow {
  /// Its genres are a function of the item, and have the weights 1, 2, ...
  Ids genres() const {
    Ids ids(item < 0 ? 0 : item % 3);
    std::iota(ids.begin(), ids.end(), item % 5);
    return ids;
  }
  double age() const { return user < 0 ? absent : 20 + user % 7; }
  double price() const { return item < 0 ? absent : 0.5 * (item % 11); }

  int user, item;  ///< -1 if missing
  int time, rating;
  bool is_held = false;
};
using LoggedRows = std::vector<LoggedRow>;

Ids bag_of_one(int id) { return id < 0 ? Ids() : Ids{static_cast<std::uint64_t>(id)}; }

Ids genre_weights(const LoggedRow& row) {
  std::vector<float> weights(row.genres().size());
  std::iota(weights.begin(), weights.end(), 1);
  return bits_of(weights);
}

/// A few users have most rows, and many times are equal.
LoggedRows random_log(int count, int users, int items, unsigned seed) {
  std::mt19937 random(seed);
  const auto below = [&](int bound) { return static_cast<int>(random() % bound); };
  const auto id = [&](int bound) { return below(40) == 0 ? -1 : below(1 + below(bound)); };
  LoggedRows rows(count);
  for (LoggedRow& row : rows) row = {id(users), id(items), below(30), below(5)};
  return rows;
}

std::string text_of(const LoggedRows& rows) {
  const auto cell = [](double value) { return value < 0 ? "" : fmt::format("{}", value); };
  std::string text = "user,item,t,rating,genres,age,price\n";
  for (const LoggedRow& row : rows) {
    std::string genres;
    for (int k = 0; const std::uint64_t genre : row.genres())
      genres += fmt::format("{}:{}|", genre, ++k);
    text += fmt::format("{},{},{},{},{},{},{}\n", cell(row.user), cell(row.item), row.time,
                        row.rating, genres, cell(row.age()), cell(row.price()));
  }
  return text;
}

class Events : public DataTest {
 protected:
  enum Column { user, item, past_items, genres, past_genres };

  Events() {
    spec.user = "user";
    spec.item = "item";
    spec.time = "t";
    spec.model_reads_times = true;
    spec.label = {.column = "rating", .at_least = 3};
    spec.dense = {{"age"}, {"price"}};
    spec.histories = {{"past_items", "item", 5}, {"past_genres", "genres", 3}};
    spec.features = {{"user", "user"},
                     {"item", "item"},
                     {"item", "past_items"},
                     {"genre", "genres"},
                     {"genre", "past_genres"}};
    for (FeatureSpec& feature : spec.features) {
      feature.ids = IdKind::modulo;
      feature.is_weighted = feature.table == "genre";
      feature.split = "|";
    }
    spec.features[past_items].history = {"item", 5};
    spec.features[past_genres].history = {"genres", 3};
  }

  void retrieve(bool every_place) {
    spec.has_label = false;
    spec.targets = {{{.name = "item", .type = TaskType::retrieval}}};
    spec.targets[0].task.retrieval.every_place = every_place;
    if (every_place) spec.features[past_genres].history.length = 5;
  }

  /// Small buckets, so that the sorts take many rounds.
  Data open_log(DataOptions options = {}) const {
    options.sort_bytes = 20'000;
    return open(std::move(options));
  }

  void log_in_two_files(const LoggedRows& first, LoggedRows second) {
    spec.train = {{write("train.csv", text_of(first))}};
    spec.eval = {{write("eval.csv", text_of(second))}};
    rows = first;
    for (LoggedRow& row : second) row.is_held = true;
    rows.insert(rows.end(), second.begin(), second.end());
    train_rows = std::ssize(first);
  }

  void log_without_last(const LoggedRows& all) {
    train_on(text_of(rows = all));
    train_rows = std::ssize(rows);
    spec.holdout_by = HoldoutBy::last;
    for (int r = 0; r < train_rows; ++r) {
      const std::vector<int> events = events_of(rows[r].user, true);
      rows[r].is_held = events.size() > 1 && events.back() == r;
    }
  }

  // The reference.

  bool is_before(int a, int b) const {
    return spec.time.empty() ? a < b : std::pair(rows[a].time, a) < std::pair(rows[b].time, b);
  }

  bool is_event(const LoggedRow& row) const {
    return !spec.retrieval() || (row.item >= 0 && (items.empty() || number_of(row) != no_item));
  }

  std::vector<int> events_of(int who, bool with_held) const {
    std::vector<int> found;
    for (int r = 0; r < std::ssize(rows) && who >= 0; ++r) {
      if (rows[r].user == who && is_event(rows[r]) && (with_held || !rows[r].is_held))
        found.push_back(r);
    }
    std::ranges::sort(found, [&](int a, int b) { return is_before(a, b); });
    return found;
  }

  void list_catalogue() {
    std::map<int, int> counts;
    for (const LoggedRow& row : std::span(rows).first(train_rows)) {
      if (row.item < 0) continue;
      if (!counts.contains(row.item)) items.push_back(row.item);
      counts[row.item] += !row.is_held;
      if (!row.is_held) trained_users.insert(row.user);
    }
    std::ranges::stable_sort(items, std::greater(), [&](int id) { return counts[id]; });
  }

  std::uint32_t number_of(const LoggedRow& row) const {
    const auto found = std::ranges::find(items, row.item);
    return found == items.end() ? no_item : found - items.begin();
  }

  Sample sample_of(const LoggedRow& row, const std::vector<int>& past) const {
    const Schema schema = declared_schema(spec);
    Sample sample{.label = spec.has_label && row.rating >= 3 ? 1.0F : 0.0F,
                  .dense = {row.age(), row.price()}};
    sample.bags.resize((spec.time.empty() ? 9 : 11) + (spec.retrieval() ? 3 : 0));
    const auto add = [&](int column, const Ids& ids) {
      if (column >= 0)
        sample.bags[column].insert(sample.bags[column].end(), ids.begin(), ids.end());
    };
    if (!spec.retrieval() || trained_users.contains(row.user)) add(user, bag_of_one(row.user));
    add(item, bag_of_one(row.item));
    add(genres, row.genres());
    add(schema.features[genres].weights, genre_weights(row));
    for (const Column column : {past_items, past_genres}) {
      const Feature& feature = schema.features[column];
      for (const int r : std::span(past).last(std::min<int>(past.size(), feature.history.length))) {
        const Ids ids = column == past_items ? bag_of_one(rows[r].item) : rows[r].genres();
        add(column, ids);
        add(feature.weights, genre_weights(rows[r]));
        add(feature.history.counts, {ids.size()});
        add(feature.history.times, {std::bit_cast<std::uint64_t>(1.0 * rows[r].time)});
      }
    }
    if (number_of(row) != no_item) add(schema.retrieval()->targets, {number_of(row)});
    return sample;
  }

  std::vector<Sample> expected_rows(bool held) const {
    const bool are_windows = !held && spec.retrieval() && spec.retrieval()->every_place;
    std::vector<Sample> all;
    for (int r = 0; r < std::ssize(rows); ++r) {
      if (rows[r].is_held != held || (!held && !is_event(rows[r]))) continue;
      std::vector<int> past = events_of(rows[r].user, held);
      const auto from_here = std::erase_if(past, [&](int other) { return !is_before(other, r); });
      if (are_windows && (past.empty() || from_here % 5 != 1)) continue;
      Sample& sample = all.emplace_back(sample_of(rows[r], past));
      sample.row = std::ssize(all) - 1;
      for (int back = 1; are_windows && back < std::min<int>(5, past.size()); ++back) {
        Ids& targets = sample.bags.end()[-3];
        targets.insert(targets.begin(), number_of(rows[past.end()[-back]]));
      }
    }
    return all;
  }

  std::vector<Sample> expected_queries(bool of_everyone) const {
    std::vector<Sample> all;
    std::set<int> done{-1};
    for (const LoggedRow& first : rows) {
      if (!(of_everyone || (first.is_held && first.item >= 0)) || !done.insert(first.user).second)
        continue;
      const std::vector<int> past = events_of(first.user, false);
      Sample& query = all.emplace_back(sample_of({first.user, -1}, past));
      query.row = std::ssize(all) - 1;
      std::set<std::uint64_t> seen;
      for (const int r : past) seen.insert(number_of(rows[r]));
      query.bags.end()[-2].assign(seen.begin(), seen.end());
      std::set<std::pair<std::uint32_t, int>> relevant;
      for (const LoggedRow& row : rows) {
        if (row.user == first.user && row.is_held && row.item >= 0)
          relevant.emplace(number_of(row), row.item);
      }
      for (const auto& [number, id] : relevant) query.bags.back().push_back(number);
    }
    return all;
  }

  static std::vector<Sample> trained(Data data, bool shuffles = false) {
    data.shuffle = shuffles;
    return joined(global_batches(
        training_batches(data, {100, 1, 0, steps_per_epoch(data.train_samples, 100)})));
  }
  static std::vector<Sample> evaluated(const Data& data) {
    return joined(global_batches(evaluation_batches(data, {70})));
  }
  static void expect_same(const std::vector<Sample>& found, const std::vector<Sample>& expected) {
    ASSERT_EQ(found.size(), expected.size());
    EXPECT_FALSE(found.empty());
    for (std::size_t i = 0; i < found.size(); ++i) ASSERT_EQ(found[i], expected[i]);
  }
  static bool tells(const std::vector<std::string>& messages, const std::string& part) {
    return std::ranges::any_of(messages, [&](auto& text) { return text.find(part) != text.npos; });
  }

  LoggedRows rows;
  int train_rows = 0;
  std::vector<int> items;  ///< the catalogue
  std::set<int> trained_users;
};

TEST_F(Events, HistoriesHoldOnlyEarlierEvents) {
  log_in_two_files(random_log(900, 60, 40, 1), random_log(300, 70, 50, 2));
  for (const char* time : {"t", ""}) {
    spec.time = time;
    const Data data = open_log();
    const std::vector<Sample> expected = expected_rows(false);
    expect_same(trained(data), expected);
    expect_same(evaluated(data), expected_rows(true));
    expect_same(evaluated(open_log({DataUse::evaluation})), expected_rows(true));
    EXPECT_TRUE(tells(data.warnings, "have no user in column 'user'"));
    EXPECT_TRUE(tells(data.warnings, "to evaluate repeat the user"));

    double ids = 0;
    for (const Sample& sample : expected) ids += sample.bags[past_genres].size();
    EXPECT_DOUBLE_EQ(data.mean_bag_sizes[past_genres], ids / expected.size());
    std::vector<Sample> shuffled = trained(data, true);
    EXPECT_EQ(shuffled, trained(open(), true));
    std::ranges::sort(shuffled, {}, &Sample::row);
    expect_same(shuffled, expected);
  }
}

TEST_F(Events, TrainingHistoriesSkipHeldOutRows) {
  train_on(text_of(rows = random_log(600, 30, 40, 3)));
  spec.holdout = 0.25;
  spec.holdout_by = HoldoutBy::tail;
  for (LoggedRow& row : std::span(rows).last(150)) row.is_held = true;
  const Data data = open_log();
  expect_same(trained(data), expected_rows(false));
  expect_same(evaluated(data), expected_rows(true));
}

TEST_F(Events, LastEventsAreHeldOutInEveryFormat) {
  log_without_last(random_log(700, 150, 40, 4));
  for (int converted = 0; converted < 2; ++converted) {
    if (converted) train_on_converted();
    const Data data = open_log();
    expect_same(trained(data), expected_rows(false));
    expect_same(evaluated(data), expected_rows(true));
    EXPECT_EQ(data.samples_without_holdout, 700);
  }
}

TEST_F(Events, WindowsTrainEachEventOnce) {
  retrieve(true);
  log_without_last(random_log(900, 90, 120, 5));
  list_catalogue();
  const Data data = open_log();
  expect_same(trained(data), expected_rows(false));
  expect_same(evaluated(data), expected_queries(false));

  std::size_t targets = 0, events = 0;
  for (const Sample& sample : trained(data, true)) targets += sample.bags.end()[-3].size();
  for (const int who : trained_users)
    events += std::max<std::size_t>(events_of(who, false).size(), 1) - 1;
  EXPECT_EQ(targets, events);
  spec.holdout_by = HoldoutBy::hash;
  EXPECT_EQ(open_log().train_samples, data.samples_without_holdout);
}

TEST_F(Events, TheCatalogueHasTheItemsColumns) {
  retrieve(false);
  spec.segments = {"user"};
  log_in_two_files(random_log(900, 60, 80, 6), random_log(300, 90, 120, 7));
  list_catalogue();
  const Data data = open_log();
  expect_same(trained(data), expected_rows(false));
  expect_same(evaluated(data), expected_queries(false));
  EXPECT_EQ(cells_of(data, "user")[0], std::to_string(rows[900].user));
  EXPECT_EQ(data.of_item, (std::vector<std::string>{"price", "genres"}));

  const Catalogue& catalogue = *data.schema.catalogue;
  ASSERT_EQ(catalogue.size(), std::ssize(items));
  for (std::size_t i = 0; i < items.size(); ++i) {
    const LoggedRow row{0, items[i]};
    const auto& [offsets, ids] = catalogue.bags[genres];
    EXPECT_EQ(catalogue.names[i], std::to_string(row.item));
    EXPECT_EQ(Ids(ids.begin() + offsets[i], ids.begin() + offsets[i + 1]), row.genres());
    EXPECT_EQ(catalogue.dense[2 * i + 1], row.price());
  }
  spec.of_item = data.of_item;
  expect_same(evaluated(open_log({DataUse::evaluation, {}, data.schema})), expected_queries(false));
}

TEST_F(Events, SidesFollowTheRows) {
  retrieve(false);
  spec.dense.push_back({"rating"});
  rows = random_log(900, 60, 40, 8);
  train_on(text_of(rows) + "1,4,99,1,1:1,21,77\n");  // one price is off
  Data data = open_log();
  EXPECT_EQ(data.of_item, (std::vector<std::string>{"price", "genres"}));
  EXPECT_TRUE(tells(data.warnings, "'rating' varies from event to event"));
  EXPECT_FALSE(tells(data.warnings, "'age'"));

  spec.of_item = {{"price"}};
  data = open_log();
  EXPECT_FALSE(data.schema.features[genres].is_of_item);
  EXPECT_TRUE(tells(data.warnings, "'genres' seems to describe the item"));
}

TEST_F(Events, NewRowsArePredictedAndRecommendedFromThemselves) {
  retrieve(true);
  log_without_last(random_log(500, 40, 60, 9));
  list_catalogue();
  const Data training = open_log();
  spec.of_item = training.of_item;
  spec.eval = {{write("new.csv", text_of(rows = random_log(400, 60, 90, 10)))}};
  const DataOptions recommending{DataUse::recommendation, {}, training.schema, {"user"}};
  const std::vector<Sample> queries = expected_queries(true);
  expect_same(evaluated(open_log(recommending)), queries);

  std::string without_items_columns = "age,t,item,user\n";
  for (const LoggedRow& row : rows) {
    if (row.user < 0) continue;
    without_items_columns +=
        row.item < 0 ? fmt::format("{},,,{}\n", row.age(), row.user)
                     : fmt::format("{},{},{},{}\n", row.age(), row.time, row.item, row.user);
  }
  for (LoggedRow& row : rows) row.is_held = true;
  expect_same(evaluated(open_log({DataUse::prediction, {}, training.schema})), expected_rows(true));
  spec.eval = {{write("bare.csv", without_items_columns)}};
  expect_same(evaluated(open_log(recommending)), queries);

  spec.eval = {{write("users.csv", "user,age\n0.0,20\nnobody,30\n0,20\n")}};
  const Data listed = open_log(recommending);
  EXPECT_EQ(copied_cells(listed, 0, 0, 2), (std::vector<std::string>{"0.0", "nobody"}));
  const std::vector<Sample> found = evaluated(listed);
  ASSERT_EQ(found.size(), 2U);
  EXPECT_EQ(found[0].bags[user], Ids{0});
  EXPECT_EQ(found[1].bags[user], Ids{});
}

TEST_F(Events, OnlyTrainingRefusesIdsBeyondTheTables) {
  retrieve(false);
  for (const Column column : {user, item, past_items}) {
    spec.features[column].ids = IdKind::index;
    spec.features[column].rows = 40;
  }
  log_in_two_files(random_log(600, 40, 40, 12), random_log(300, 90, 90, 13));
  list_catalogue();
  expect_same(evaluated(open_log()), expected_queries(false));
  EXPECT_TRUE(mentions(refusal_of(text_of({{1, 40}})), {"in.csv", "'item'", "40"}));
}

TEST_F(Events, ASpreadsheetsLogIsReadForQueriesAsInTraining) {
  retrieve(false);
  spec.of_item = {{"price", "genres"}};
  for (FeatureSpec& feature : spec.features) feature.ids = IdKind::hash;
  train_on(
      "user;item;t;genres;age;price\n"
      "a;1.004;1;;20;1,5\nb;1.005;2;;30;2,5\nTotal;2.009;;;50;4\n");
  const Data training = open_log();
  EXPECT_EQ(training.schema.catalogue->names, (std::vector<std::string>{"1.004", "1.005"}));
  spec.eval = spec.train;
  const std::vector<Sample> queries =
      evaluated(open_log({DataUse::recommendation, {}, training.schema, {"user"}}));
  ASSERT_EQ(queries.size(), 2U);
  EXPECT_EQ(queries[1].bags.end()[-2], Ids{1});
}

TEST_F(Events, TheFingerprintSeesTimesAndNothingIsLeftBehind) {
  log_without_last(random_log(50, 5, 9, 11));
  const std::string before = open_log().fingerprint;
  ++rows[7].time;
  train_on(text_of(rows));
  EXPECT_NE(open_log().fingerprint, before);
  test_world().barrier();
  for (const auto& entry : std::filesystem::directory_iterator(folder / "cache"))
    EXPECT_EQ(entry.path().extension(), ".pack");
}

TEST_F(Events, SequencesNeedTwoEvents) {
  retrieve(true);
  EXPECT_TRUE(mentions(refusal_of(text_of({{1, 1}, {2, 1}})), {"in.csv", "two training events"}));
  EXPECT_TRUE(mentions(refusal_of(text_of({{1, -1}})), {"in.csv", "every item is missing"}));
}

}  // namespace
}  // namespace sparsedist
